//! The names of the back ends of `retrograde-neural`.

use std::fmt;
use std::str::FromStr;

/// Where networks train.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// Fused SIMD kernels on all cores.
    #[default]
    Cpu,
    /// Burn on the CPU.
    Ndarray,
    /// Burn on a GPU.
    Wgpu,
}

impl Backend {
    /// Every back end, built or not.
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Ndarray, Self::Wgpu];

    /// The name that `--backend` takes, which is also that of its cargo feature.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Ndarray => "ndarray",
            Self::Wgpu => "wgpu",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Backend {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|backend| backend.name() == name);
        known.ok_or_else(|| format!("unknown back end `{name}`; the back ends are cpu, ndarray and wgpu"))
    }
}
