//! Forwards a command's output as it arrives, and keeps a copy.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::event::{self, PollFd, PollFlags, Timespec};
use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes};
use tokio::process::Command;
use tokio::task::JoinHandle;

use super::footer::Footer;
use crate::client::push::files;

/// How long to wait for more output after the command exits. A background process may keep the pipe open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

/// Pairs of the child's output pipe and our stream to copy it to.
pub struct OutputPipes(Vec<(File, File)>);

type Captured = Arc<Mutex<Vec<u8>>>;

pub struct CopyThreads(Vec<(JoinHandle<()>, Captured)>);

impl OutputPipes {
    pub fn attach(command: &mut Command) -> io::Result<Self> {
        let out = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let errors = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        let identity = |file: &File| file.metadata().map(|about| (about.dev(), about.ino()));
        let (reader, writer) = channel(&out)?;
        // If stdout and stderr go to the same file, share one pipe to preserve their order.
        if identity(&out)? == identity(&errors)? {
            command.stdout(writer.try_clone()?).stderr(writer);
            return Ok(Self(vec![(reader, out)]));
        }
        let (error_reader, error_writer) = channel(&errors)?;
        command.stdout(writer).stderr(error_writer);
        Ok(Self(vec![(reader, out), (error_reader, errors)]))
    }

    pub fn start(self, hides_saved_plan: bool) -> CopyThreads {
        let start = |(from, to)| {
            let kept = Arc::default();
            let shared = Arc::clone(&kept);
            (tokio::task::spawn_blocking(move || copy(from, to, &shared, hides_saved_plan.then(Footer::default))), kept)
        };
        CopyThreads(self.0.into_iter().map(start).collect())
    }
}

impl CopyThreads {
    /// Returns the captured stdout, followed by the captured stderr.
    pub async fn finish(self) -> String {
        let mut output = String::new();
        for (mut copier, kept) in self.0 {
            let length = || kept.lock().expect("no copy panics").len();
            let mut seen = None;
            while tokio::time::timeout(DRAIN_TIMEOUT, &mut copier).await.is_err()
                && seen.replace(length()) != Some(length())
            {}
            output.extend([&*String::from_utf8_lossy(&kept.lock().expect("no copy panics")), "\n"]);
        }
        output
    }
}

/// If our output is closed, closes the child's pipe too, so the child sees the broken pipe as it would unwrapped.
fn copy(mut from: File, mut to: File, kept: &Mutex<Vec<u8>>, mut footer: Option<Footer>) {
    let (mut buffer, limit) = (vec![0; 64 << 10], files::limit());
    loop {
        let chunk = match from.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => break,
            Ok(length) => &buffer[..length],
        };
        // Hold the lock while writing, so that a slow reader is not mistaken for the end of the output.
        let mut kept = kept.lock().expect("no copy panics");
        if kept.len() < limit {
            kept.extend(chunk);
        }
        // A line that nothing follows may be a prompt.
        let shown = footer.as_mut().map(|footer| footer.rewrite(chunk, !chunk.ends_with(b"\n") && !has_more(&from)));
        if write_all(&mut to, shown.as_deref().unwrap_or(chunk))
            .is_err_and(|error| error.kind() == ErrorKind::BrokenPipe)
        {
            return;
        }
    }
    let _ = write_all(&mut to, &footer.map(Footer::finish).unwrap_or_default());
}

fn has_more(output: &File) -> bool {
    let wait = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
    event::poll(&mut [PollFd::new(output, PollFlags::IN)], Some(&wait)).is_ok_and(|ready| ready > 0)
}

/// Handles `WouldBlock`, because CI runners written in Node leave their pipes in non-blocking mode.
fn write_all(to: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match to.write(bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                std::thread::sleep(Duration::from_millis(5))
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Returns the read and write ends. Uses a pseudo-terminal if `like` is a terminal, because Terraform wraps its text to
/// the terminal's width.
fn channel(like: &File) -> io::Result<(File, OwnedFd)> {
    if let Some(Ok(ends)) = like.is_terminal().then(|| terminal(like)) {
        return Ok(ends);
    }
    io::pipe().map(|(reader, writer)| (OwnedFd::from(reader).into(), writer.into()))
}

fn terminal(like: &File) -> io::Result<(File, OwnedFd)> {
    let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
    pty::grantpt(&ours)?;
    pty::unlockpt(&ours)?;
    let name = pty::ptsname(&ours, Vec::new())?;
    let theirs = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    // The real terminal will add its own carriage returns.
    let mut settings = termios::tcgetattr(&theirs)?;
    settings.output_modes.remove(OutputModes::OPOST);
    termios::tcsetattr(&theirs, OptionalActions::Now, &settings)?;
    termios::tcsetwinsize(&theirs, termios::tcgetwinsize(like)?)?;
    Ok((ours.into(), theirs))
}
