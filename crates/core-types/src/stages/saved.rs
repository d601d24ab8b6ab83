//! What a saved policy keeps of the stages. The rest is cut again from the problem.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Coordinate, Stages};
use crate::Problem;
use crate::saved::{Unreadable, require};

/// [`Stages`] as plain data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedStages {
    is_split: bool,
    /// Tables over the post-decision point have no meaning under another cut.
    post: Vec<Coordinate>,
    fenced: Vec<(usize, f64)>,
    fences: Vec<Vec<f64>>,
}

impl Stages {
    /// Its plain data.
    pub fn save(&self) -> SavedStages {
        let (post, fenced, fences) = (self.post.clone(), self.fenced.clone(), self.fences.clone());
        SavedStages { is_split: self.is_split(), post, fenced, fences }
    }
}

impl SavedStages {
    /// The same stages of `problem`.
    pub fn restore(self, problem: &Arc<dyn Problem>) -> Result<Arc<Stages>, Unreadable> {
        let (Self { is_split, post, fenced, fences }, states) = (self, problem.spec().states.len());
        require(fenced.len() <= states && fenced.iter().all(|fence| fence.0 < states), "a fence")?;
        let stages = if is_split { Stages::build(problem.clone(), &fenced)? } else { Stages::plain(problem.clone()) };
        require(stages.post == post, "the post-decision point")?;
        require(fences.iter().map(Vec::len).eq(stages.fences.iter().map(Vec::len)), "a fence")?;
        Ok(Arc::new(Stages { fences, ..stages }))
    }
}
