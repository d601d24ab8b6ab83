//! Opening Burn's devices. No other module knows which one it works on.

use burn::tensor::Device;
use retrograde_core_types::SolveError;

use super::Burn;
use crate::{Backend, Hardware};

/// `backend` must be one of Burn's, and built.
pub(crate) fn open(backend: Backend) -> Result<Burn, SolveError> {
    match backend {
        #[cfg(feature = "ndarray")]
        #[allow(deprecated, reason = "`Device::flex()` is its successor, and a swap of this line")]
        Backend::Ndarray => Ok(Burn(Device::ndarray(), Hardware::Processor)),
        #[cfg(feature = "wgpu")]
        Backend::Wgpu => {
            // Burn refuses to open a device twice.
            static DEVICE: std::sync::LazyLock<Result<Burn, SolveError>> = std::sync::LazyLock::new(wgpu);
            DEVICE.clone()
        }
        _ => unreachable!("`{backend}` is not one of Burn's back ends in this build"),
    }
}

/// The graphics API is pinned: left to choose, `wgpu` falls back on software OpenGL without a word.
#[cfg(feature = "wgpu")]
fn wgpu() -> Result<Burn, SolveError> {
    use burn::tensor::wgpu::WgpuBackend;
    use burn::tensor::wgpu::wgpu::DeviceType::{DiscreteGpu, IntegratedGpu, VirtualGpu};
    let (api, name) = match std::env::consts::OS {
        "macos" => (WgpuBackend::Metal, "Metal"),
        _ => (WgpuBackend::Vulkan, "Vulkan"),
    };
    let (device, setup) = Device::wgpu_options().graphics_api(api).init_with_setup().map_err(|error| {
        SolveError::Settings(format!(
            "the `wgpu` back end found no {name} device ({error}); install your GPU's {name} driver, or \
             Debian's `mesa-vulkan-drivers` to run without a GPU, or use `--backend cpu`"
        ))
    })?;
    let adapter = setup.adapter.get_info();
    let is_gpu = matches!(adapter.device_type, DiscreteGpu | IntegratedGpu | VirtualGpu);
    Ok(Burn(device, if is_gpu { Hardware::Gpu(adapter.name) } else { Hardware::Software(adapter.name) }))
}
