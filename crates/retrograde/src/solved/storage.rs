//! The file of a saved solution.
//!
//! | bytes | what |
//! | --- | --- |
//! | 20 | `retrograde solution` and a line feed |
//! | 4 | the version, little-endian like the next two |
//! | 8 | the length of the contents |
//! | 4 | the CRC-32 of the contents |
//! | the rest | the contents, in MessagePack with named fields |

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use retrograde_core_types::saved::{Reader, Unreadable, decode, require};
use retrograde_core_types::{Ends, Saved};
use retrograde_evaluation::Surface;
use retrograde_expr::{Exprs, Shape};
use retrograde_model_file::{self as model_file, Archive, ModelFile};
use serde::{Deserialize, Serialize};

use super::{Figures, Readers, Rule, Solved};
use crate::output::cannot_write;
use crate::world::World;
use crate::{Error, write_atomically};

/// The version of the files that are written. Files of this and every earlier version are read.
pub const FORMAT_VERSION: u32 = 1;

const MAGIC: &[u8; 20] = b"retrograde solution\n";
const HEADER_BYTES: usize = MAGIC.len() + 16;
const MOST_BYTES: u64 = u32::MAX as u64;
const FEEDBACK: &str = "feedback";

#[derive(Serialize, Deserialize)]
struct Contents {
    model: Archive,
    figures: Figures,
    rule: Saved,
    visited: Vec<Ends>,
}

impl Solved {
    /// The bytes of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let rule = match &self.rule {
            Rule::Decisions(_, restored) => restored.policy.save(),
            Rule::Field(surface) => surface.field().save(),
            Rule::Feedback(_, formulas) => Saved::new(FEEDBACK, &Exprs(formulas.clone())),
        };
        let refusal =
            || Error::input(format!("the method `{}` gave a policy that cannot be saved", self.figures.method));
        let rule = rule.ok_or_else(refusal)?;
        let visited = self.visited().to_vec();
        let contents = Contents { model: self.file.archive(), figures: self.figures.clone(), rule, visited };
        let mut bytes = vec![0; HEADER_BYTES];
        let is_written = rmp_serde::encode::write_named(&mut bytes, &contents).is_ok();
        let (header, body) = bytes.split_at_mut(HEADER_BYTES);
        if !is_written || body.len() as u64 > MOST_BYTES {
            return Err(Error::input("the solution is larger than the 4 GiB that a file may hold"));
        }
        let (length, check) = ((body.len() as u64).to_le_bytes(), crc32fast::hash(body).to_le_bytes());
        header.copy_from_slice(&[&MAGIC[..], &FORMAT_VERSION.to_le_bytes(), &length, &check].concat());
        Ok(bytes)
    }

    /// Writes its file. Whatever was at `path` stays there until the new file is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let (path, bytes) = (path.as_ref(), self.to_bytes()?);
        write_atomically(path, |file| file.write_all(&bytes).map_err(|error| cannot_write(path, error)))
    }

    /// Reads the bytes of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Readers::default().read(bytes, "this")
    }

    /// Reads a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Readers::default().load(path.as_ref())
    }
}

impl Readers {
    /// Reads a file.
    pub fn load(&self, path: &Path) -> Result<Solved, Error> {
        let (name, mut bytes) = (path.to_string_lossy(), Vec::new());
        let failed = |error| Error::input(format!("cannot read {name}: {error}"));
        let file = File::open(path).map_err(failed)?;
        (&file).take(HEADER_BYTES as u64).read_to_end(&mut bytes).map_err(failed)?;
        let (length, _) = header(&bytes, &name)?;
        file.take(length + 1).read_to_end(&mut bytes).map_err(failed)?;
        self.read(&bytes, &name)
    }

    /// Reads the bytes of a file that messages call `name`.
    pub fn read(&self, bytes: &[u8], name: &str) -> Result<Solved, Error> {
        let ((length, check), body) = (header(bytes, name)?, &bytes[HEADER_BYTES..]);
        if body.len() as u64 != length {
            return Err(damaged(
                name,
                if (body.len() as u64) < length { "it is cut short" } else { "it runs on past its end" },
            ));
        } else if crc32fast::hash(body) != check {
            return Err(damaged(name, "its checksum is wrong"));
        }
        let Contents { model, figures, rule, visited } = decode(body).map_err(|error| damaged(name, error))?;
        let file = model.open().map_err(|error| damaged(name, error.message()))?;
        let solved = Solved::assembled(file.clone(), figures, self.rule(&file, &rule, name)?);
        Ok(Solved { visited: visited.into(), ..solved })
    }

    fn rule(&self, file: &ModelFile, saved: &Saved, name: &str) -> Result<Rule, Error> {
        if file.bsde().is_some() {
            let problem = Arc::new(file.compile_bsde()?);
            let field = restore(&self.fields, saved, &problem, name)?;
            Ok(Rule::Field(Surface::new(problem, field)))
        } else if file.plant().is_some() {
            let plant = file.compile_plant()?;
            let formulas = || -> Result<_, Unreadable> {
                let Exprs(all) = saved.read()?;
                let fits =
                    all.len() == plant.controls.len() + 1 && all.iter().all(|each| each.shape() == Shape::Scalar);
                require(saved.form == FEEDBACK && fits, "the feedback").map(|()| all)
            };
            let formulas = formulas().map_err(|error| damaged(name, error))?;
            Ok(Rule::Feedback(Arc::new(plant), formulas))
        } else {
            let world = World::of(file)?;
            let restored = restore(&self.policies, saved, &world.problem, name)?;
            Ok(Rule::Decisions(world, restored))
        }
    }
}

fn restore<P: ?Sized, T>(readers: &[Reader<P, T>], saved: &Saved, problem: &Arc<P>, name: &str) -> Result<T, Error> {
    let Some(reader) = readers.iter().find(|reader| reader.form == saved.form) else {
        let error = model_file::Error::new(format!("{name} holds a policy of the unknown form `{:.60}`", saved.form));
        return Err(error.help("open it with the program that saved it, or with a newer version").into());
    };
    (reader.restore)(saved, problem).map_err(|error| damaged(name, error))
}

/// The length and the checksum of the contents.
fn header(bytes: &[u8], name: &str) -> Result<(u64, u32), Error> {
    let Some(mut rest) = bytes.strip_prefix(MAGIC) else {
        let error = model_file::Error::new(format!("{name} is not a saved solution"));
        return Err(error.help("make one with `retrograde solve MODEL --save FILE`").into());
    };
    let mut number = |size: usize| {
        let digits = rest.split_off(..size).ok_or_else(|| damaged(name, "it is cut short"))?;
        Ok::<_, Error>(digits.iter().rev().fold(0, |number, &digit| number << 8 | u64::from(digit)))
    };
    let version = number(4)?;
    if version > FORMAT_VERSION.into() {
        let message = format!(
            "{name} is in format {version}, from a newer retrograde; this one reads up to format {FORMAT_VERSION}"
        );
        return Err(model_file::Error::new(message).help("update retrograde, or solve the model again").into());
    }
    match (number(8)?, number(4)?) {
        (length, check) if version > 0 && length <= MOST_BYTES => Ok((length, check as u32)),
        _ => Err(damaged(name, "its header is wrong")),
    }
}

fn damaged(name: &str, reason: impl std::fmt::Display) -> Error {
    let error = model_file::Error::new(format!("{name} is damaged: {:.200}", reason.to_string()));
    error.help("use another copy, or solve the model again").into()
}
