//! Opening Burn's devices. No other module knows which one it works on.

use burn::tensor::Device;
use retrograde_core_types::SolveError;

use super::Burn;
use crate::Backend;

/// `backend` must be one of Burn's, and built.
pub(crate) fn open(backend: Backend) -> Result<Burn, SolveError> {
    match backend {
        #[cfg(feature = "ndarray")]
        #[allow(deprecated, reason = "`Device::flex()` is its successor, and a swap of this line")]
        Backend::Ndarray => Ok(Burn(Device::ndarray())),
        #[cfg(feature = "wgpu")]
        Backend::Wgpu => {
            // Burn refuses to open a device twice.
            static DEVICE: std::sync::LazyLock<Result<Device, SolveError>> = std::sync::LazyLock::new(wgpu);
            DEVICE.clone().map(Burn)
        }
        _ => unreachable!("`{backend}` is not one of Burn's back ends in this build"),
    }
}

/// The graphics API is pinned: left to choose, `wgpu` falls back on software OpenGL without a word.
#[cfg(feature = "wgpu")]
fn wgpu() -> Result<Device, SolveError> {
    use burn::tensor::wgpu::WgpuBackend;
    let (api, name) = match std::env::consts::OS {
        "macos" => (WgpuBackend::Metal, "Metal"),
        _ => (WgpuBackend::Vulkan, "Vulkan"),
    };
    Device::wgpu_options().graphics_api(api).init().map_err(|error| {
        SolveError::Settings(format!(
            "the `wgpu` back end found no {name} device ({error}); install your GPU's {name} driver, or \
             Debian's `mesa-vulkan-drivers` to run without a GPU, or use `--backend cpu`"
        ))
    })
}
