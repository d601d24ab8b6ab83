//! The forms of policy that can be read back.

use retrograde_core_types::jump;
use retrograde_core_types::saved::{FieldReader, Reader};
use retrograde_quantization::quadrature;
use retrograde_tabular::Greedy;
use retrograde_td_learning::Linear;

use crate::{bsde, nn_solvers, quantization, regression, tabular};

/// The readers of saved policies and fields. The default has those of every built-in method; a solver from another
/// crate pushes its own.
pub struct Readers {
    /// For decision problems.
    pub policies: Vec<Reader>,
    /// For BSDEs.
    pub fields: Vec<FieldReader>,
}

impl Default for Readers {
    fn default() -> Self {
        let policies = vec![
            quantization::qknn::READER,
            quantization::qknn::ByParts::READER,
            regression::CONTROL_READER,
            regression::STOPPING_READER,
            nn_solvers::READER,
            bsde::STOPPING_READER,
            tabular::TABLE_READER,
            jump::TABLE_READER,
            nn_solvers::JUMP_READER,
            Reader {
                form: Greedy::FORM,
                restore: |saved, problem| Greedy::restore(saved, problem, quadrature, Linear::restore),
            },
        ];
        Self { policies, fields: vec![bsde::GRID_READER, bsde::NETWORK_READER, regression::FIELD_READER] }
    }
}
