//! Gradients by Burn's autodiff, and Adam's step on the device.

use burn::tensor::Device;
use rand::SeedableRng;
use retrograde_core_types::Stream;
use retrograde_expr::Expr;

use super::program::Program;
use super::{Matrix, column, to_host};
use crate::Samples;
use crate::engine::Descent;
use crate::inputs::{Signature, entries};
use crate::schedule::Update;

pub(super) struct BurnDescent {
    program: Program,
    device: Device,
    shared: Option<Matrix>,
    batch: usize,
    stream: Stream,
    weights: Matrix,
    mean: Matrix,
    square: Matrix,
    average: Matrix,
    /// The sum of the finite losses, and their number.
    losses: Matrix,
}

impl BurnDescent {
    pub fn new(device: &Device, signature: &Signature, loss: &Expr) -> Self {
        let [weights, mean, square, average] =
            [(); 4].map(|()| Matrix::zeros([entries(&signature.trained), 1], device));
        Self {
            program: Program::new(device, signature, std::slice::from_ref(loss)),
            device: device.clone(),
            shared: None,
            batch: 0,
            stream: Stream::seed_from_u64(0),
            weights,
            mean,
            square,
            average,
            losses: Matrix::zeros([2, 1], device),
        }
    }

    /// The mean loss and its gradient.
    fn differentiate(&mut self, data: &[&Samples], first: usize) -> (Matrix, Matrix) {
        let weights = self.weights.clone().autodiff().require_grad();
        let mut outputs =
            self.program.run(Some(&weights), &self.shared, data, first..first + self.batch, &mut self.stream);
        let loss = outputs.remove(0).expect("a loss is a scalar").mean_dim(1);
        let gradient = loss.is_tracked().then(|| weights.grad(&loss.backward())).flatten();
        (loss.without_autodiff(), gradient.unwrap_or_else(|| self.weights.zeros_like()))
    }
}

impl Descent for BurnDescent {
    fn begin(&mut self, weights: &[f32], fixed: &[f64], batch: usize, stream: &mut Stream) {
        self.weights = column(weights.to_vec(), &self.device);
        self.average = self.weights.clone();
        self.shared = self.program.shared(fixed);
        self.losses = self.losses.zeros_like();
        (self.batch, self.stream) = (batch, Stream::from_rng(stream));
    }

    fn gradient(&mut self, data: &[&Samples], first: usize) -> (f64, Vec<f32>) {
        let (loss, gradient) = self.differentiate(data, first);
        (to_host(&loss)[0].into(), to_host(&gradient))
    }

    fn step(&mut self, data: &[&Samples], first: usize, update: &Update) {
        let &Update { rate, floor, shares, averaging } = update;
        let (loss, gradient) = self.differentiate(data, first);
        let is_finite = loss.clone().is_finite();
        let counted = vec![loss.mask_fill(is_finite.clone().bool_not(), 0.0), is_finite.float()];
        self.losses = self.losses.clone() + Matrix::cat(counted, 0);

        let is_usable = gradient.clone().abs().lower_scalar(Update::LARGEST_GRADIENT);
        let gradient = gradient.mask_fill(is_usable.bool_not(), 0.0);
        let blend = |old: &Matrix, new: Matrix, share: f32| old.clone() * (1.0 - share) + new * share;
        self.mean = blend(&self.mean, gradient.clone(), shares[0]);
        self.square = blend(&self.square, gradient.square(), shares[1]);
        self.weights = self.weights.clone() - self.mean.clone() * rate / (self.square.clone().sqrt() + floor);
        self.average = blend(&self.average, self.weights.clone(), averaging);
    }

    fn take_losses(&mut self) -> (f64, usize) {
        let losses = to_host(&self.losses);
        self.losses = self.losses.zeros_like();
        (losses[0].into(), losses[1] as usize)
    }

    fn average(&self) -> Vec<f32> {
        to_host(&self.average)
    }
}
