//! Saved solutions with random damage under a good checksum. The reader refuses each, or gives something that runs.
//!
//! It is a program of its own, so that the memory that it measures is the reader's. `MUTATIONS=100000` tries more.

use std::path::Path;

use rand::RngExt;
use retrograde::core_types::{Purpose, Stream, stream};
use retrograde::{Scenario, Silent, Solved};

const HEADER_BYTES: usize = 36;

/// Where values start, but for the insides of floats, which would take nearly all the damage.
fn places(bytes: &[u8]) -> Vec<usize> {
    let next = |&at: &usize| {
        Some(
            at + match bytes[at] {
                0xcb => 9,
                0xca => 5,
                _ => 1,
            },
        )
        .filter(|&next| next < bytes.len())
    };
    std::iter::successors(Some(HEADER_BYTES), next).collect()
}

fn damage(bytes: &mut [u8], places: &[usize], rng: &mut Stream) {
    const NUMBERS: [f64; 8] = [0.0, -1.0, 1e-300, 1e300, f64::MAX, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let [at, from] = [(); 2].map(|()| places[rng.random_range(0..places.len())]);
    // Letters are mostly the names of fields, so small numbers are sought out.
    let small = places[places.partition_point(|&place| place < at)..]
        .iter()
        .find(|&&place| bytes[place] < 32 || bytes[place].is_ascii_digit());
    let (at, new) = match (rng.random_range(0..8), small) {
        (0..3, Some(&at)) => (at, vec![bytes[at].wrapping_add_signed(rng.random_range(-2..=3))]),
        (3, Some(&at)) => (at, vec![rng.random_range(0..128)]),
        (..6, _) if bytes[at] == 0xcb => (at + 1, NUMBERS[rng.random_range(0..NUMBERS.len())].to_be_bytes().into()),
        (..6, _) => (at, vec![rng.random()]),
        (6, _) => (at, bytes[from..].iter().take(rng.random_range(1..40)).copied().collect()),
        _ => (at, vec![[0xdd, 0xdf, 0xc6, 0xdb, 0xcf][rng.random_range(0..5)], 0xff, 0xff, 0xff, 0xff]),
    };
    bytes[at..].iter_mut().zip(new).for_each(|(byte, new)| *byte = new);
}

fn exercise(bytes: &[u8]) -> Result<(), retrograde::Error> {
    let solved = Solved::from_bytes(bytes)?;
    let start = ndarray::Array1::from(solved.initial_state()?).insert_axis(ndarray::Axis(0));
    solved.act(1, start.view())?;
    let steps = solved.problem()?.spec().steps().is_none().then_some(3);
    solved.simulate(&Scenario { paths: Some(3), keep: 1, steps, ..Scenario::default() }, &Silent).map(drop)
}

#[test]
fn no_damage_makes_the_reader_panic_or_hoard() {
    let rounds = std::env::var("MUTATIONS").map_or(300, |rounds| rounds.parse().unwrap());
    let files = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/solutions")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let (mut panics, mut outcomes) = (Vec::new(), [0; 2]);
    for path in files.filter(|path| path.extension().is_some_and(|own| own == "v1")) {
        let sound = std::fs::read(&path).unwrap();
        let places = places(&sound);
        for round in 0..rounds {
            let (mut bytes, rng) = (sound.clone(), &mut stream(0, Purpose::Pilot, round));
            (0..=round % 3).for_each(|_| damage(&mut bytes, &places, rng));
            let check = crc32fast::hash(&bytes[HEADER_BYTES..]);
            bytes[HEADER_BYTES - 4..HEADER_BYTES].copy_from_slice(&check.to_le_bytes());
            match std::panic::catch_unwind(|| exercise(&bytes)) {
                Ok(outcome) => outcomes[usize::from(outcome.is_ok())] += 1,
                Err(_) => panics.push((path.file_name().map(ToOwned::to_owned), round)),
            }
        }
    }
    assert!(panics.is_empty(), "{panics:?}");
    assert!(outcomes.iter().all(|&count| count > rounds), "refused and ran: {outcomes:?}");

    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<usize>().ok());
    assert!(peak.is_none_or(|kilobytes| kilobytes < 300_000), "{peak:?} kB");
}
