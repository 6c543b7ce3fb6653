//! The REPL on a real pseudo-terminal.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::{
        fd::{FromRawFd, OwnedFd},
        unix::process::CommandExt,
    },
    process::Child,
    ptr::null_mut,
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use crate::{BINARY, Folder};

/// Reached only by a test that would otherwise hang.
const PATIENCE: Duration = Duration::from_secs(60);

const UP: &str = "\x1b[A";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

struct Terminal {
    repl: Child,
    keyboard: File,
    screen: Receiver<u8>,
}

impl Terminal {
    fn start(folder: &Folder) -> Self {
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: `openpty` writes two new descriptors, which nothing else owns. It takes null for the rest.
        let (keyboard, device) = unsafe {
            assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), null_mut()), 0);
            (File::from_raw_fd(ours), OwnedFd::from_raw_fd(theirs))
        };
        let mut command = folder.command(BINARY);
        command.env("TERM", "xterm").env("NO_COLOR", "1");
        command.stdin(device.try_clone().unwrap()).stdout(device.try_clone().unwrap()).stderr(device);
        // SAFETY: both calls are safe between fork and exec. They make Ctrl-C on this terminal a signal to the REPL.
        unsafe {
            command.pre_exec(|| match libc::setsid() < 0 || libc::ioctl(0, libc::TIOCSCTTY as _, 0) < 0 {
                true => Err(io::Error::last_os_error()),
                false => Ok(()),
            });
        }
        let (sender, screen) = mpsc::channel();
        let output = io::BufReader::new(keyboard.try_clone().unwrap());
        thread::spawn(move || output.bytes().map_while(Result::ok).try_for_each(|byte| sender.send(byte)));
        Self { repl: command.spawn().unwrap(), keyboard, screen }
    }

    #[track_caller]
    fn expect(&mut self, text: &str) -> &mut Self {
        let mut seen = Vec::new();
        while !seen.ends_with(text.as_bytes()) {
            let Ok(byte) = self.screen.recv_timeout(PATIENCE) else {
                panic!("waited for {text:?} and saw {:?}", String::from_utf8_lossy(&seen));
            };
            seen.push(byte);
        }
        self
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Types a line at the next prompt.
    #[track_caller]
    fn enter(&mut self, line: &str) -> &mut Self {
        self.expect(">>> ").press(line).press("\r").expect("\n")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.repl.kill().and_then(|()| self.repl.wait());
    }
}

#[test]
fn editing_completion_and_history() {
    let folder = Folder::new();
    let mut terminal = Terminal::start(&folder);
    terminal.expect(":help").enter("weights = i32([1,").expect("... ").press("2])\r").expect("\n");
    terminal.enter("np.cumsu\t(weig\t)").expect("[1 3]");
    terminal.enter("wieghts").expect("^^^^^^^").expect("weights");
    terminal.expect(">>> ").press("abandoned").expect("abandoned").press(CTRL_C).expect("\n");
    terminal.enter(":va\t").expect("i32[2]");
    terminal.enter("6 * 7").expect("42").expect(">>> ").press(CTRL_D);
    assert!(terminal.repl.wait().unwrap().success());

    Terminal::start(&folder).enter(UP).expect("42");
}

#[test]
fn ctrl_c_stops_a_long_run_and_keeps_the_variables() {
    let folder = Folder::new();
    let mut terminal = Terminal::start(&folder);
    terminal.enter("x = 1234");
    terminal.enter("x = randn(1000000); print(50 + 5); x = sum(sin(x[:, None] * x))").expect("55");
    // A press stops the runs in progress, so this one must wait for the run to start.
    thread::sleep(Duration::from_millis(300));
    terminal.press(CTRL_C).expect("interrupted").enter("x + 1").expect("1235");
}
