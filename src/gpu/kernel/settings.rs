//! How a kernel divides its work. Each names its own settings; schedules hold them in one form.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Settings(pub(super) [u32; 8]);

impl Settings {
    /// `names` are the kernel's. Those that are zero are left out.
    pub fn describe(self, names: &[&str]) -> String {
        let set = names.iter().zip(self.0).filter(|&(_, value)| value > 0);
        set.map(|(name, value)| format!("{} {value}", name.replace('_', " "))).collect::<Vec<_>>().join(", ")
    }
}

/// Declares a struct of `u32` fields that converts to and from [`Settings`].
macro_rules! settings {
    ($(#[$about:meta])* struct $name:ident { $($(#[$meaning:meta])* $field:ident),* $(,)? }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Default)]
        pub(crate) struct $name { $($(#[$meaning])* pub $field: u32),* }

        impl $name {
            #[allow(dead_code, reason = "only a variant's own kernel shows its settings")]
            pub const NAMES: &[&str] = &[$(stringify!($field)),*];
        }

        impl From<$name> for $crate::gpu::kernel::Settings {
            fn from(own: $name) -> Self {
                let mut settings = Self::default();
                settings.0[..$name::NAMES.len()].copy_from_slice(&[$(own.$field),*]);
                settings
            }
        }

        impl From<$crate::gpu::kernel::Settings> for $name {
            fn from(settings: $crate::gpu::kernel::Settings) -> Self {
                let [$($field),*, ..] = settings.0;
                Self { $($field),* }
            }
        }
    };
}
pub(super) use settings;
