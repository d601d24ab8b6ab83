//! Running a graph on many lanes.

use std::cell::RefCell;

use rand::Rng;
use rayon::prelude::*;
use retrograde_core_types::{Purpose, Stream, stream};
use retrograde_expr::Expr;

use super::compile::compile;
use super::execute::{self, Tile};
use super::program::{Code, Program};
use super::random::Generator;
use super::rows_of;
use crate::engine::Mapping;
use crate::inputs::{Signature, starts};
use crate::{Samples, Schedule};

/// The multiplications that make a task worth sending to another thread.
const TASK_WORK: usize = 1 << 22;

pub(super) struct CpuMapping {
    program: Program,
    output_rows: Vec<usize>,
}

impl CpuMapping {
    pub fn new(signature: &Signature, outputs: &[Expr]) -> Self {
        let store = |(output, row): (&Expr, usize)| (Code::Store(row), vec![output.clone()]);
        Self {
            program: compile(signature, starts(outputs).map(store).collect()),
            output_rows: outputs.iter().map(|output| output.shape().len()).collect(),
        }
    }
}

impl Mapping for CpuMapping {
    fn run(&self, fixed: &[f64], data: &[&Samples], lanes: usize, source: &mut Stream) -> Vec<Samples> {
        thread_local!(static SCRATCH: RefCell<Vec<f32>> = RefCell::default());
        let (program, tile, seed) = (&self.program, self.program.tile(), source.next_u64());
        let (bank, data) = (&program.bank(&[], fixed), &rows_of(data));
        let mut outputs: Vec<Vec<f32>> = self.output_rows.iter().map(|rows| vec![0.0; rows * lanes]).collect();
        let mut tiles: Vec<Vec<&mut [f32]>> = (0..lanes.div_ceil(tile)).map(|_| Vec::new()).collect();
        for row in outputs.iter_mut().flat_map(|output| output.chunks_mut(lanes.max(1))) {
            tiles.iter_mut().zip(row.chunks_mut(tile)).for_each(|(pieces, piece)| pieces.push(piece));
        }
        let tiles_in_task = TASK_WORK.div_ceil(tile * program.work.max(1)).min(64);
        let task = |(task, tiles): (usize, &mut [Vec<&mut [f32]>])| {
            let generator = &mut Generator::new(&mut stream(seed, Purpose::Training, task as u64));
            for (index, outputs) in tiles.iter_mut().enumerate() {
                let first = (task * tiles_in_task + index) * tile;
                let lanes = tile.min(lanes - first).next_multiple_of(Schedule::BATCH_MULTIPLE);
                let tile = Tile { bank, data, first, lanes, generator, totals: &mut [], outputs };
                SCRATCH.with_borrow_mut(|scratch| execute::run(program, scratch, tile));
            }
        };
        if tiles.len() <= tiles_in_task {
            task((0, &mut tiles));
        } else {
            tiles.par_chunks_mut(tiles_in_task).enumerate().for_each(task);
        }
        outputs.into_iter().zip(&self.output_rows).map(|(values, &rows)| Samples::new(rows, lanes, values)).collect()
    }
}
