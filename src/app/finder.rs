//! Hears of the files that macOS asks the program to open. It sends them as a message, and not as arguments.

use std::path::PathBuf;
use std::sync::OnceLock;

use objc2::runtime::{AnyObject, Sel};
use objc2::{class, ffi, msg_send, sel};
use objc2_foundation::{NSArray, NSURL};

type Listener = Box<dyn Fn(Vec<PathBuf>) + Send + Sync>;
type Method = extern "C" fn(&AnyObject, Sel, &AnyObject, &NSArray<NSURL>);

static LISTENER: OnceLock<Listener> = OnceLock::new();

extern "C" fn open_urls(_: &AnyObject, _: Sel, _: &AnyObject, urls: &NSArray<NSURL>) {
    // SAFETY: `path` only reads a URL that the caller keeps alive.
    let paths = (0..urls.len()).filter_map(|index| unsafe { urls.get(index)?.path() });
    let paths = Vec::from_iter(paths.map(|path| PathBuf::from(path.to_string())));
    LISTENER.get().into_iter().for_each(|listener| listener(paths.clone()));
}

/// Adds the method that winit's delegate lacks. Call it on the main thread, once the event loop has been made.
pub(super) fn listen(listener: impl Fn(Vec<PathBuf>) + Send + Sync + 'static) {
    LISTENER.get_or_init(|| Box::new(listener));
    // SAFETY: the method has the types that AppKit documents for this selector, and that the encoding states.
    unsafe {
        let application: &AnyObject = msg_send![class!(NSApplication), sharedApplication];
        let Some(delegate): Option<&AnyObject> = msg_send![application, delegate] else { return };
        let class = std::ptr::from_ref(delegate.class()).cast_mut().cast();
        let method = std::mem::transmute::<Method, unsafe extern "C" fn()>(open_urls);
        ffi::class_addMethod(class, sel!(application:openURLs:).as_ptr(), Some(method), c"v@:@@".as_ptr());
    }
}
