//! The text of LOC records (RFC 1876).

use super::data_reader::DataReader;
use super::lexer::{Fault, Word};

/// The equator and the prime meridian, in thousandths of a second of arc.
const ZERO_ANGLE: i64 = 1 << 31;

/// Altitudes count centimetres from 100 km below the ellipsoid.
const ZERO_ALTITUDE: i64 = 10_000_000;

/// The size, and the horizontal and vertical precision, in centimetres.
const DEFAULTS: [i64; 3] = [100, 1_000_000, 1000];

const HEMISPHERES: [([&str; 2], i64); 2] = [(["N", "S"], 90), (["E", "W"], 180)];

fn centimetres(word: Word<'_>) -> Option<i64> {
    let metres: f64 =
        std::str::from_utf8(word.text).ok()?.trim_end_matches(['m', 'M']).parse().ok()?;
    (metres.abs() <= 9e7).then(|| (metres * 100.0).round() as i64)
}

pub fn read_location(data: &mut DataReader<'_>) -> Result<(), Fault> {
    let (latitude, longitude) =
        (read_angle(data, HEMISPHERES[0])?, read_angle(data, HEMISPHERES[1])?);
    let altitude =
        data.take("an altitude", |it| u32::try_from(centimetres(it)? + ZERO_ALTITUDE).ok())?;
    data.out.push(0);
    for default in DEFAULTS {
        let size = match data.words {
            [] => default,
            _ => data.take("a size in metres", |it| centimetres(it).filter(|&size| size >= 0))?,
        };
        let exponent = size.max(1).ilog10();
        data.out.push(((size / 10i64.pow(exponent)) as u8) << 4 | exponent as u8);
    }
    data.out.extend([latitude, longitude, altitude].map(u32::to_be_bytes).as_flattened());
    Ok(())
}

fn read_angle(
    data: &mut DataReader<'_>,
    ([positive, negative], most): ([&str; 2], i64),
) -> Result<u32, Fault> {
    let mut angle = 0;
    for (unit, end) in [(3_600_000.0, 181.0), (60_000.0, 60.0), (1000.0, 60.0)] {
        if !data.words.first().is_some_and(|word| word.is(positive) || word.is(negative)) {
            let part: f64 = data.take("part of an angle", |it| {
                it.parse().filter(|part| (0.0..end).contains(part))
            })?;
            angle += f64::round(part * unit) as i64;
        }
    }
    data.take(&format!("{positive} or {negative} after at most {most} degrees"), |word| {
        let sign = if word.is(positive) { 1 } else { word.is(negative).then_some(-1)? };
        (angle <= most * 3_600_000).then_some((ZERO_ANGLE + sign * angle) as u32)
    })
}

/// Writes the data as text. Returns `None` for an unknown version, or if reading the text would not
/// give the same bytes.
pub fn location_text(data: &[u8]) -> Option<String> {
    let (&[0, ref sizes @ ..], rest) = data.split_first_chunk::<4>()? else { return None };
    let ([latitude, longitude, altitude], []) = rest.as_chunks::<4>() else { return None };
    let number = |bytes: &[u8; 4]| i64::from(u32::from_be_bytes(*bytes));
    let mut words = Vec::new();
    for (bytes, (letters, most)) in [latitude, longitude].into_iter().zip(HEMISPHERES) {
        let (angle, letter) =
            ((number(bytes) - ZERO_ANGLE).abs(), letters[usize::from(number(bytes) < ZERO_ANGLE)]);
        let seconds = (angle <= most * 3_600_000).then_some((angle % 60_000) as f64 / 1000.0)?;
        words.push(format!("{} {} {seconds:.3} {letter}", angle / 3_600_000, angle / 60_000 % 60));
    }
    words.push(format!("{:.2}m", (number(altitude) - ZERO_ALTITUDE) as f64 / 100.0));
    for size in sizes {
        let (digit @ 1..=9, exponent @ 0..=9) = (size >> 4, size & 15) else { return None };
        words.push(format!("{}m", f64::from(digit) * 10f64.powi(exponent.into()) / 100.0));
    }
    Some(words.join(" "))
}
