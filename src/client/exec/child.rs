//! Runs the command so that it cannot tell that it is watched.
//!
//! A second interrupt makes Terraform quit without saving its state, so each signal must reach it
//! exactly once. On a terminal it shares our process group, for it has to read the keyboard, and
//! Ctrl-C reaches it from there. Elsewhere it has a group of its own, and hears only from us.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::task::Poll;

use chrono::{DateTime, Utc};
use rustix::process::{self, Pid, Signal};
use tokio::process::Command;
use tokio::signal::unix::{self, SignalKind};

use super::tee::Tees;
use crate::terminal;

pub struct Ended {
    /// As a shell gives it: 128 and the signal's number, if one killed it.
    pub code: u8,
    pub at: DateTime<Utc>,
    pub output: String,
}

pub struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    fn listen() -> Self {
        let listen = |signal: Signal| Some((signal, unix::signal(SignalKind::from_raw(signal.as_raw())).ok()?));
        Self([Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT].into_iter().filter_map(listen).collect())
    }

    pub async fn next(&mut self) -> Signal {
        std::future::poll_fn(|context| {
            let arrived =
                self.0.iter_mut().find_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal));
            arrived.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// The signals go on being caught, and are the caller's to heed from then on.
pub async fn run(words: &[OsString]) -> io::Result<(Ended, Signals)> {
    let terminal = File::open("/dev/tty").ok();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    if terminal.is_none() {
        command.process_group(0);
    }
    let tees = Tees::attach(&mut command)?;
    let mut child = command.spawn()?;
    // It holds the other ends of the pipes open.
    drop(command);
    // Only now, so that the child inherits whatever we were told to ignore, as by `nohup`.
    let mut signals = Signals::listen();
    let copying = tees.start();

    let is_in_foreground =
        || terminal.as_ref().is_some_and(|tty| rustix::termios::tcgetpgrp(tty) == Ok(process::getpgrp()));
    let status = loop {
        let signal = tokio::select! {
            biased;
            signal = signals.next() => signal,
            status = child.wait() => break status?,
        };
        let is_from_keyboard = [Signal::INT, Signal::QUIT].contains(&signal) && is_in_foreground();
        if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).filter(|_| !is_from_keyboard) {
            let _ = process::kill_process(pid, signal);
        }
    };
    let (code, at) = (status.code().or(status.signal().map(|number| 128 + number)), Utc::now());
    let code = code.and_then(|code| code.try_into().ok()).unwrap_or(1);
    Ok((Ended { code, at, output: copying.finish().await }, signals))
}

/// Becomes the command, where there is nothing to report. It returns only if that fails.
pub fn replace_self(words: &[OsString]) -> u8 {
    not_started(words, &std::process::Command::new(&words[0]).args(&words[1..]).exec())
}

/// Says so, and gives the exit code that a shell would.
pub fn not_started(words: &[OsString], error: &io::Error) -> u8 {
    terminal::tell(&format!("driftline: {} could not be run: {error}\n", words[0].display()));
    if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
}
