//! ffmpeg and its siblings as child processes that never outlive their use.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, TryRecvError, channel};
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::thread::{JoinHandle, ThreadId};
use std::time::Duration;

use crate::Control;
use crate::host::{advice, lock};
use crate::media::{Cause, dvd};

/// Only this many lines of a tool's complaints are kept, since the first few say the most.
const KEPT_LINES: usize = 4;
const OLDEST_FFMPEG: [u32; 2] = [5, 1];
/// Each is printed when it happens, and not later as a count of repeats.
pub(crate) const ERRORS: &str = "repeat+error";

/// Every child process, with the thread that started it.
static CHILDREN: Mutex<Vec<(ThreadId, Weak<Mutex<Child>>)>> = Mutex::new(Vec::new());

/// Runs `work`. If `control` is cancelled, the children that it waits for are ended.
pub(crate) fn killing_when_cancelled<T>(control: &Control, work: impl FnOnce() -> T) -> T {
    let (worker, (_is_working, ended)) = (std::thread::current().id(), channel::<()>());
    let control = control.clone();
    std::thread::spawn(move || {
        while ended.recv_timeout(Control::GLANCE) == Err(RecvTimeoutError::Timeout) {
            if control.is_cancelled() {
                let children = lock(&CHILDREN);
                // The thread may have gone on to another job since the wait ended.
                let is_ours =
                    |owner: ThreadId| owner == worker && ended.try_recv() == Err(TryRecvError::Empty);
                let ours = children.iter().filter(|child| is_ours(child.0));
                ours.filter_map(|child| child.1.upgrade()).for_each(|child| kill(&child));
            }
        }
    });
    work()
}

/// Ends every child process, for a program that is about to end without unwinding. No child starts while the
/// result is held.
pub fn kill_all() -> impl Sized {
    let children = lock(&CHILDREN);
    children.iter().filter_map(|child| child.1.upgrade()).for_each(|child| kill(&child));
    children
}

/// A package manager's launcher starts the real program as its own child, so the whole tree is ended.
fn kill(child: &Mutex<Child>) {
    let mut child = lock(child);
    // Once it has been waited for, its id may be another process's.
    if matches!(child.try_wait(), Ok(None)) {
        kill_tree(&child);
        let _ = child.kill();
        let _ = child.wait();
    }
}

/// Each child leads a process group of its own.
#[cfg(unix)]
fn kill_tree(child: &Child) {
    use rustix::process::{Pid, Signal, kill_process_group};
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
}

#[cfg(not(unix))]
fn kill_tree(child: &Child) {
    let mut command = Command::new("taskkill");
    hide_console(command.args(["/F", "/T", "/PID", &child.id().to_string()]));
    let _ = command.output();
}

/// The installed ffmpeg's version, as `5.1.6-0+deb12u1`.
pub(crate) fn ffmpeg_version() -> Option<&'static str> {
    static VERSION: LazyLock<Option<String>> = LazyLock::new(|| {
        let mut command = Command::new("ffmpeg");
        hide_console(command.arg("-version"));
        let about = String::from_utf8_lossy(&command.output().ok()?.stdout).into_owned();
        about.strip_prefix("ffmpeg version ")?.split_whitespace().next().map(String::from)
    });
    VERSION.as_deref()
}

/// The installed ffmpeg's version, if that is older than we can work with. A build between releases states none.
pub(crate) fn old_ffmpeg() -> Option<&'static str> {
    ffmpeg_version().filter(|version| {
        let mut numbers =
            version.trim_start_matches('n').split(['.', '-']).map_while(|part| part.parse::<u32>().ok());
        numbers.next().is_some_and(|major| [major, numbers.next().unwrap_or(0)] < OLDEST_FFMPEG)
    })
}

/// Whether the programs that video needs can be started.
pub fn has_ffmpeg() -> bool {
    ["ffmpeg", "ffprobe"].into_iter().all(is_installed)
}

pub(crate) fn is_installed(program: &str) -> bool {
    run(Command::new(program).arg("-h").stdin(Stdio::null())).is_ok()
}

/// A command for `program` that says nothing but its errors.
pub(crate) fn command(program: &str) -> Command {
    command_at_level(program, ERRORS)
}

/// Under the window's own executable, which has no console, each child would open one.
pub(crate) fn hide_console(#[cfg_attr(not(windows), expect(unused_variables))] command: &mut Command) {
    #[cfg(windows)]
    {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NO_WINDOW);
    }
}

fn command_at_level(program: &str, log_level: &str) -> Command {
    let mut command = Command::new(program);
    command.args(["-hide_banner", "-loglevel", log_level]).stdin(Stdio::null()).stdout(Stdio::null());
    command
}

pub(crate) fn ffmpeg() -> Command {
    ffmpeg_at_level(ERRORS)
}

pub(crate) fn ffmpeg_at_level(log_level: &str) -> Command {
    let mut command = command_at_level("ffmpeg", log_level);
    command.args(["-nostdin", "-y"]);
    command
}

/// A name that ffmpeg takes for a file, whatever colons or dashes it holds.
pub(crate) fn file(path: &Path) -> OsString {
    let mut name = OsString::from("file:");
    name.push(path);
    name
}

/// The arguments that read `path`. A playlist in disguise gets no further than other files.
pub(crate) fn input(path: &Path) -> [OsString; 4] {
    let (protocols, name) = match &dvd::parts(path)[..] {
        [_] => ("file", file(path)),
        parts => ("file,data,concatf", joined(parts)),
    };
    ["-protocol_whitelist".into(), protocols.into(), "-i".into(), name]
}

/// Returns a name for files that follow one another. It holds their list, in which every byte is escaped.
fn joined(parts: &[PathBuf]) -> OsString {
    let line = |part: &PathBuf| {
        let name = file(part).into_encoded_bytes();
        // Only ASCII is ever special, and a backslash inside a wider character would break it.
        Vec::from_iter(
            name.into_iter().flat_map(|byte| byte.is_ascii().then_some(b'\\').into_iter().chain([byte])),
        )
    };
    let name =
        [b"concatf:data:text/plain,".to_vec(), Vec::from_iter(parts.iter().map(line)).join(&b'\n')].concat();
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(name);
    #[cfg(not(unix))]
    String::from_utf8_lossy(&name).as_ref().into()
}

/// Some encoders print their banners however quiet ffmpeg is told to be.
fn is_chatter(line: &str) -> bool {
    ["[info]", "[warn"].iter().any(|level| line.contains(level))
}

/// Older versions of ffmpeg report a full disk and then end as if all were well.
pub(crate) fn tells_of_failed_write(complaints: &str) -> bool {
    ["Error writing", "Error muxing", "Error closing", "av_interleaved_write_frame"]
        .iter()
        .any(|sign| complaints.contains(sign))
}

/// A child process, which is killed when this is dropped. The caller adds a file's name to its errors.
pub(crate) struct Tool {
    name: String,
    child: Arc<Mutex<Child>>,
    complaints: Arc<Mutex<Vec<String>>>,
    /// The thread that reads its standard error.
    listener: Option<JoinHandle<()>>,
}

impl Tool {
    pub fn start(command: &mut Command) -> Result<Self, Cause> {
        Self::listening(command, Some)
    }

    /// `listen` sees each line of standard error, and returns what is left of it as a complaint.
    pub(crate) fn listening(
        command: &mut Command,
        mut listen: impl FnMut(String) -> Option<String> + Send + 'static,
    ) -> Result<Self, Cause> {
        log::debug!("running {command:?}");
        let name = command.get_program().to_string_lossy().into_owned();
        hide_console(command);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let mut children = lock(&CHILDREN);
        let mut child = command.stderr(Stdio::piped()).spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => format!("{name} was not found: video needs ffmpeg and ffprobe, 5.1 or newer, on the PATH. Install them with `{}`", advice::ffmpeg_install_command()),
            _ => format!("{name} cannot be started: {error}"),
        })?;
        let errors = BufReader::new(child.stderr.take().expect("it is piped"));
        let complaints = Arc::<Mutex<Vec<String>>>::default();
        let heard = complaints.clone();
        let listener = std::thread::spawn(move || {
            let lines = errors.split(b'\n').map_while(Result::ok);
            for line in lines.filter_map(|line| listen(String::from_utf8_lossy(&line).trim().into())) {
                // Such a prefix holds only a component's name and address.
                let text = line
                    .rsplit_once(" @ ")
                    .and_then(|parts| parts.1.split_once("] "))
                    .map_or(&*line, |parts| parts.1);
                let mut kept = lock(&heard);
                let is_news =
                    !text.is_empty() && !is_chatter(text) && !kept.iter().any(|known| known == text);
                // A failed write must be heard, however many lines came before it.
                if is_news && kept.len() < KEPT_LINES + usize::from(tells_of_failed_write(text)) {
                    kept.push(text.to_owned());
                }
            }
        });
        let child = Arc::new(Mutex::new(child));
        children.retain(|child| child.1.strong_count() > 0);
        children.push((std::thread::current().id(), Arc::downgrade(&child)));
        Ok(Self { name, child, complaints, listener: Some(listener) })
    }

    pub(crate) fn stdin(&self) -> ChildStdin {
        lock(&self.child).stdin.take().expect("it is piped, and taken once")
    }

    pub(crate) fn stdout(&self) -> ChildStdout {
        lock(&self.child).stdout.take().expect("it is piped, and taken once")
    }

    /// Ends it early, and returns its complaints so far. A process that escaped may hold its pipes, so this does not wait.
    pub(crate) fn stop(&mut self) -> Option<String> {
        let complaints = self.take_complaints();
        kill(&self.child);
        self.listener = None;
        complaints
    }

    fn take_complaints(&self) -> Option<String> {
        let complaints =
            Some(std::mem::take(&mut *lock(&self.complaints))).filter(|lines| !lines.is_empty())?;
        Some(format!("{} says: {}", self.name, complaints.join("; ").trim_end_matches('.')))
    }

    /// Waits for its end. ffmpeg may end well after an error, so its complaints are returned even then.
    pub(crate) fn finish(&mut self) -> Result<Option<String>, Cause> {
        // Its standard error closes as it ends. Waiting on the child itself would hold the lock.
        let _ = self.listener.take().map(JoinHandle::join);
        let said = self.take_complaints();
        let status = loop {
            let ended = lock(&self.child).try_wait().map_err(|error| format!("{}: {error}", self.name))?;
            match ended {
                Some(status) => break status,
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        };
        match said {
            said if status.success() => Ok(said),
            _ if self.name == "ffmpeg"
                && let Some(version) = old_ffmpeg() =>
            {
                Err(format!("video needs ffmpeg 5.1 or newer, and the one on the PATH is {version}").into())
            }
            Some(said) if status.code().is_some() => Err(said.into()),
            said => Err(format!(
                "{} ended with {status}{}",
                self.name,
                said.map_or(String::new(), |said| format!("; {said}"))
            )
            .into()),
        }
    }
}

impl Drop for Tool {
    fn drop(&mut self) {
        kill(&self.child);
    }
}

/// Runs `command` to its end. Returns its standard output, and any complaints.
pub(crate) fn run(command: &mut Command) -> Result<(Vec<u8>, Option<String>), Cause> {
    let (mut tool, mut output) = (Tool::start(command.stdout(Stdio::piped()))?, Vec::new());
    let read = tool.stdout().read_to_end(&mut output);
    let complaints = tool.finish()?;
    Ok(read.map(|_| (output, complaints))?)
}
