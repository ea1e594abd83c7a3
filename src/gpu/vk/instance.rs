//! Loading Vulkan, and the validation layer.

use std::ffi::{CStr, c_void};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ash::{ext, khr, vk};

use super::Named;
use crate::host::advice;
use crate::{Error, Result};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Process-wide, because leaks are reported while the instance itself is being destroyed.
static VALIDATION_MESSAGES: AtomicUsize = AtomicUsize::new(0);

/// Fails if the validation layer has said anything at all.
pub fn check_validation() -> Result<()> {
    match VALIDATION_MESSAGES.load(Ordering::Relaxed) {
        0 => Ok(()),
        count => Err(Error::Device(message!("the Vulkan validation layer reported {count} problem(s)"))),
    }
}

fn load() -> Option<ash::Entry> {
    let elsewhere = if cfg!(target_os = "macos") { macos_libraries() } else { Vec::new() };
    // SAFETY: the system's Vulkan library is trusted, and the entry outlives all that it makes.
    unsafe {
        ash::Entry::load().ok().or_else(|| elsewhere.iter().find_map(|path| ash::Entry::load_from(path).ok()))
    }
}

/// macOS searches neither the SDK's folder nor Homebrew's. MoltenVK also works with no loader.
fn macos_libraries() -> Vec<PathBuf> {
    let sdk = std::env::var_os("VULKAN_SDK").map(PathBuf::from);
    let roots = Vec::from_iter(
        sdk.into_iter().chain(["/opt/homebrew", "/usr/local", "/opt/local"].map(PathBuf::from)),
    );
    let in_each = |name| roots.iter().map(move |root| root.join("lib").join(name));
    ["libvulkan.1.dylib", "libMoltenVK.dylib"].into_iter().flat_map(in_each).collect()
}

pub(crate) struct Instance {
    pub(crate) entry: ash::Entry,
    pub(crate) raw: ash::Instance,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
}

impl Instance {
    /// Tests always validate; the program does when `VKUPSCALE_VALIDATE` is set.
    pub fn validates() -> bool {
        cfg!(test) || std::env::var_os("VKUPSCALE_VALIDATE").is_some_and(|value| value != "0")
    }

    pub fn new(extensions: &[&CStr]) -> Result<Arc<Self>> {
        let entry = load()
            .ok_or_else(|| Error::Device(message!("no Vulkan loader is installed. {}", advice::VULKAN)))?;
        // SAFETY: a query with no preconditions.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }
            .named("vkEnumerateInstanceExtensionProperties")?;
        let mut extensions = extensions.to_vec();
        let mut flags = vk::InstanceCreateFlags::empty();
        if offered
            .iter()
            .any(|offer| offer.extension_name_as_c_str() == Ok(khr::portability_enumeration::NAME))
        {
            extensions.push(khr::portability_enumeration::NAME);
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }

        let application =
            vk::ApplicationInfo::default().application_name(c"vkupscale").api_version(vk::API_VERSION_1_3);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application).flags(flags);
        let layers = [VALIDATION_LAYER.as_ptr()];
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut features = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        if Self::validates() {
            extensions.extend([ext::debug_utils::NAME, ext::validation_features::NAME]);
            info = info.enabled_layer_names(&layers).push_next(&mut features);
        }
        let extensions: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: all that the create info points to is alive.
        let raw = match unsafe { entry.create_instance(&info.enabled_extension_names(&extensions), None) } {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => {
                Err(Error::Device(message!("no Vulkan driver is installed. {}", advice::VULKAN)))
            }
            Err(vk::Result::ERROR_LAYER_NOT_PRESENT) => {
                Err(Error::Device("the Vulkan validation layer is not installed".into()))
            }
            other => other.named("vkCreateInstance"),
        }?;

        let mut instance = Self { entry, raw, messenger: None };
        if Self::validates() {
            use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Kind};
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(Kind::VALIDATION | Kind::PERFORMANCE)
                .pfn_user_callback(Some(report));
            // SAFETY: the extension was enabled above.
            let messenger = unsafe { instance.debug_utils().create_debug_utils_messenger(&info, None) };
            instance.messenger = Some(messenger.named("vkCreateDebugUtilsMessengerEXT")?);
        }
        Ok(Arc::new(instance))
    }

    fn debug_utils(&self) -> ext::debug_utils::Instance {
        ext::debug_utils::Instance::new(&self.entry, &self.raw)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: everything made from the instance holds it alive, so all of that is gone.
        unsafe {
            if let Some(messenger) = self.messenger {
                self.debug_utils().destroy_debug_utils_messenger(messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

unsafe extern "system" fn report(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data for the length of this call.
    let message = unsafe { (*data).message_as_c_str() }.unwrap_or_default();
    eprintln!("validation: {}", message.to_string_lossy());
    VALIDATION_MESSAGES.fetch_add(1, Ordering::Relaxed);
    vk::FALSE
}
