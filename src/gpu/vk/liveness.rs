//! Lets recorded commands know whether the objects that they name still exist.

use std::sync::{Arc, Weak};

/// Every object that commands can name has one, and ends it before it is freed or rewritten.
#[derive(Default)]
pub(super) struct Liveness(Arc<()>);

/// It can be upgraded until its [`Liveness`] ends. Upgrading it holds that end off.
pub(super) type Watch = Weak<()>;

impl Liveness {
    pub fn watch(&self) -> Watch {
        Arc::downgrade(&self.0)
    }

    /// Waits for any run that uses the object. Commands that were recorded before now can never run again.
    pub fn end(&mut self) {
        let mut ending = std::mem::take(&mut self.0);
        while let Err(in_use) = Arc::try_unwrap(ending) {
            ending = in_use;
            std::thread::yield_now();
        }
    }
}
