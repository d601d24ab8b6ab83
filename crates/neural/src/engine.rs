//! The choice of back end, and what each must do.

use std::fmt;
use std::sync::Arc;

use retrograde_core_types::{Backend, SolveError, Stream};
use retrograde_expr::{Expr, Shape};
use retrograde_numerics::Block;

use crate::inputs::Signature;
use crate::schedule::Update;
use crate::{Function, Inputs, Samples, Slot, Trainer, cpu};

/// What a back end runs on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hardware {
    /// The processor itself.
    Processor,
    /// A graphics adapter of this name, which the processor imitates.
    Software(String),
    /// A GPU of this name.
    Gpu(String),
}

impl Hardware {
    /// Whether it is a real GPU.
    pub fn is_gpu(&self) -> bool {
        matches!(self, Self::Gpu(_))
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Processor => f.write_str("the processor"),
            Self::Software(name) => write!(f, "{name}, a software adapter and not a GPU"),
            Self::Gpu(name) => f.write_str(name),
        }
    }
}

/// A back end that is ready for work. The default is `cpu`.
#[derive(Clone)]
pub struct Engine(Arc<dyn Device>);

impl Default for Engine {
    fn default() -> Self {
        Self(Arc::new(cpu::Cpu))
    }
}

impl Engine {
    /// Whether this build has a back end.
    pub fn is_built(backend: Backend) -> bool {
        match backend {
            Backend::Cpu => true,
            Backend::Ndarray => cfg!(feature = "ndarray"),
            Backend::Wgpu => cfg!(feature = "wgpu"),
        }
    }

    /// Opens a back end, or says how to get it.
    pub fn new(backend: Backend) -> Result<Self, SolveError> {
        match backend {
            Backend::Cpu => Ok(Self::default()),
            #[cfg(any(feature = "ndarray", feature = "wgpu"))]
            _ if Self::is_built(backend) => Ok(Self(Arc::new(crate::burn::open(backend)?))),
            _ => Err(SolveError::Settings(format!(
                "the `{backend}` back end is not in this build; rebuild with \
                 `cargo build --release --features {backend}`, or use `--backend cpu`"
            ))),
        }
    }

    /// What it runs on.
    pub fn hardware(&self) -> Hardware {
        self.0.hardware()
    }

    /// Copies a block to the device.
    pub fn upload(&self, block: &Block) -> Samples {
        let values = block.as_slice().iter().map(|&value| value as f32).collect();
        self.0.upload(block.rows(), block.lanes(), values)
    }

    /// Compiles `outputs`.
    pub fn function(&self, inputs: &Inputs, outputs: &[Expr]) -> Result<Function, SolveError> {
        let signature = Signature::new(&[], inputs, outputs)?;
        Ok(Function::new(self.0.mapping(&signature, outputs), signature))
    }

    /// Compiles `loss`, a scalar for one lane, whose mean over lanes is to be minimised in the weights of `trained`.
    pub fn trainer(&self, trained: &[Slot], inputs: &Inputs, loss: &Expr) -> Result<Trainer, SolveError> {
        let signature = Signature::new(trained, inputs, std::slice::from_ref(loss))?;
        if loss.shape() != Shape::Scalar {
            return Err(SolveError::Settings(format!("a loss must be a scalar, not {}", loss.shape())));
        }
        Ok(Trainer::new(self.0.descent(&signature, loss), signature))
    }
}

/// A back end.
pub(crate) trait Device: Send + Sync {
    fn hardware(&self) -> Hardware {
        Hardware::Processor
    }

    fn upload(&self, rows: usize, lanes: usize, values: Vec<f32>) -> Samples;

    fn mapping(&self, signature: &Signature, outputs: &[Expr]) -> Box<dyn Mapping>;

    fn descent(&self, signature: &Signature, loss: &Expr) -> Box<dyn Descent>;
}

/// Compiled outputs.
pub(crate) trait Mapping: Send + Sync {
    fn run(&self, fixed: &[f64], data: &[&Samples], lanes: usize, stream: &mut Stream) -> Vec<Samples>;
}

/// A compiled loss, with the weights and Adam's moments on the device.
pub(crate) trait Descent: Send {
    /// Sets the weights and everything else that stays the same between steps. The moments are kept.
    fn begin(&mut self, weights: &[f32], fixed: &[f64], batch: usize, stream: &mut Stream);

    /// The mean loss and its gradient on the batch that starts at lane `first` of the data.
    fn gradient(&mut self, data: &[&Samples], first: usize) -> (f64, Vec<f32>);

    /// One step of Adam on that batch. A gradient that is not finite counts as zero.
    fn step(&mut self, data: &[&Samples], first: usize, update: &Update);

    /// The sum of the mean losses of the steps since the last call where that was finite, and how many they were.
    fn take_losses(&mut self) -> (f64, usize);

    /// The running average of the weights.
    fn average(&self) -> Vec<f32>;
}
