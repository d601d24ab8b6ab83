//! Policies and fields as plain data, and the way back.
//!
//! A type takes part by giving a [`Saved`] from its `save` method, and by offering a [`Reader`] for that form. It saves
//! only what cannot be rebuilt from the problem, and trusts nothing that it reads.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{BsdeProblem, Fault, Field, Policy, Problem, SolveError, ValueFunction};

/// The data of a policy, a value function or a field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    /// Names the layout of the data. A released form never changes its meaning.
    pub form: String,
    /// MessagePack, with named fields.
    #[serde(with = "serde_bytes")]
    data: Vec<u8>,
}

impl Saved {
    /// Encodes `data`, unless some part of it refuses.
    pub fn new(form: &str, data: &impl Serialize) -> Option<Self> {
        Some(Self { form: form.into(), data: rmp_serde::to_vec_named(data).ok()? })
    }

    /// Decodes the data.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Unreadable> {
        decode(&self.data)
    }
}

/// Decodes MessagePack that may come from anywhere.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    const DEEPEST: usize = 32;
    let mut decoder = rmp_serde::Deserializer::from_read_ref(bytes);
    decoder.set_max_depth(DEEPEST);
    T::deserialize(&mut decoder).map_err(|error| Unreadable(error.to_string()))
}

/// Why saved data makes no policy for a problem.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub String);

impl Unreadable {
    /// Some `part` of the data is not what the model needs.
    pub fn misfit(part: &str) -> Self {
        Self(format!("{part} does not fit the model"))
    }
}

impl From<Fault> for Unreadable {
    fn from(fault: Fault) -> Self {
        Self(fault.message)
    }
}

impl From<SolveError> for Unreadable {
    fn from(error: SolveError) -> Self {
        Self(error.to_string())
    }
}

/// Fails unless a `part` of the data `fits`.
pub fn require(fits: bool, part: &str) -> Result<(), Unreadable> {
    if fits { Ok(()) } else { Err(Unreadable::misfit(part)) }
}

/// A policy that has been read back, with the value function that came with it.
#[derive(Clone)]
pub struct Restored {
    /// The policy.
    pub policy: Arc<dyn Policy>,
    /// The value function, if the method has one.
    pub value_function: Option<Arc<dyn ValueFunction>>,
}

impl Restored {
    /// A policy that is its own value function.
    pub fn both(policy: impl Policy + ValueFunction + 'static) -> Self {
        let policy = Arc::new(policy);
        Self { policy: policy.clone(), value_function: Some(policy) }
    }
}

/// Reads one form of policy back for the problem that it was made for.
pub struct Reader<P: ?Sized = dyn Problem, T = Restored> {
    /// The form that it reads.
    pub form: &'static str,
    /// How.
    pub restore: fn(&Saved, &Arc<P>) -> Result<T, Unreadable>,
}

/// Reads one form of field back.
pub type FieldReader = Reader<BsdeProblem, Arc<dyn Field>>;
