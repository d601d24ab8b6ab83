//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

use crate::Error;

pub(crate) fn cannot_write(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::input(format!("cannot write {}: {error}", path.display()))
}

/// A new file beside the one that `path` leads to, or none if that is a device or a pipe.
fn draft(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let old = fs::metadata(path).ok();
    match &old {
        Some(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(old) if !old.is_file() => return Ok(None),
        Some(old) if old.permissions().readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
        _ => {}
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let create = |path: &Path| File::create_new(path);
    // The error would name the draft, which the user has never heard of.
    let draft =
        Builder::new().make_in(target.parent().unwrap_or(&target), create).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("its folder does not exist"),
            kind => kind.into(),
        })?;
    old.map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
    Ok(Some((draft, target)))
}

/// Fails, before any long work, if `path` cannot be written or is one of the files that the work reads.
pub fn check_destination(path: &Path, inputs: &[&Path]) -> Result<(), Error> {
    let own = fs::canonicalize(path).ok().filter(|own| own.is_file());
    if own.is_some() && inputs.iter().any(|input| fs::canonicalize(input).ok() == own) {
        return Err(cannot_write(path, "it is also an input, which would be lost"));
    }
    draft(path).map(drop).map_err(|error| cannot_write(path, error))
}

/// Has `write` fill a file, which takes the place of `path` only if all goes well.
pub fn write_atomically<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T, Error>) -> Result<T, Error> {
    let failed = |error: io::Error| cannot_write(path, error);
    let draft = draft(path).map_err(failed)?;
    let file = draft.as_ref().map_or_else(|| File::create(path), |(draft, _)| draft.as_file().try_clone());
    let mut writer = BufWriter::new(file.map_err(failed)?);
    let result = write(&mut writer)?;
    writer.flush().map_err(failed)?;
    if let Some((draft, target)) = draft {
        draft.as_file().sync_all().map_err(failed)?;
        draft.persist(target).map_err(|error| failed(error.error))?;
    }
    Ok(result)
}
