//! What differs between Linux and macOS.

use std::path::PathBuf;

/// The files that this process's output goes to, as in `zizou-eval > log.txt`. macOS does not show where a pipe leads.
#[cfg(target_os = "macos")]
pub(crate) fn own_outputs() -> Vec<PathBuf> {
    use std::ffi::OsString;
    use std::os::unix::ffi::OsStringExt;

    let paths = [rustix::fs::getpath(std::io::stdout()), rustix::fs::getpath(std::io::stderr())];
    paths.into_iter().flatten().map(|path| OsString::from_vec(path.into_bytes()).into()).collect()
}

/// The files that this process's output goes to, as in `zizou-eval > log.txt` and `zizou-eval | tee log.txt`.
#[cfg(not(target_os = "macos"))]
pub(crate) fn own_outputs() -> Vec<PathBuf> {
    use std::fs;
    use std::path::Path;

    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_pipe = |target: &Path| target.as_os_str().as_encoded_bytes().starts_with(b"pipe:");
    let own = ["/proc/self/fd/1", "/proc/self/fd/2"].iter().flat_map(fs::read_link);
    let (mut pipes, mut outputs): (Vec<_>, Vec<_>) = own.partition(|target| is_pipe(target));
    let processes: Vec<_> = entries(Path::new("/proc")).collect();
    // Each program in a pipeline reads a pipe that the one before it writes to.
    let mut followed = 0;
    while let Some(pipe) = pipes.get(followed).cloned() {
        followed += 1;
        let reads_it = |process: &&PathBuf| fs::read_link(process.join("fd/0")).is_ok_and(|input| input == pipe);
        let open_files = processes.iter().filter(reads_it).flat_map(|reader| entries(&reader.join("fd")));
        for target in open_files.flat_map(fs::read_link) {
            let list = if is_pipe(&target) { &mut pipes } else { &mut outputs };
            if !list.contains(&target) {
                list.push(target);
            }
        }
    }
    outputs
}
