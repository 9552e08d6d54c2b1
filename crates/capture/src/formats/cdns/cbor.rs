//! CBOR that is decoded only where it is needed, so that it takes little more memory than its bytes.

use minicbor::Decoder;
use minicbor::data::Type;

use crate::formats::buffer::Buffer;
use crate::formats::reader::Stop;

/// The compactor's usual block of 5,000 items takes 2% of this.
const MAX_ITEM_BYTES: usize = 32 << 20;

/// The bytes that start with a CBOR value. They are empty if the value is absent.
#[derive(Clone, Copy, Default)]
pub struct Value<'a>(pub &'a [u8]);

impl<'a> Value<'a> {
    pub fn is_there(self) -> bool {
        !self.0.is_empty()
    }

    pub fn int(self) -> Option<i64> {
        self.is_there().then(|| Decoder::new(self.0).i64().ok())?
    }

    pub fn bytes(self) -> Option<&'a [u8]> {
        self.is_there().then(|| Decoder::new(self.0).bytes().ok())?
    }

    /// The elements of an array, or the keys and values of a map in turn.
    pub fn elements(self) -> impl Iterator<Item = Value<'a>> + Clone {
        let mut decoder = Decoder::new(self.0);
        let count = match decoder.datatype() {
            Ok(Type::Map | Type::MapIndef) => {
                decoder.map().map(|pairs| pairs.map(|it| it.saturating_mul(2)))
            }
            _ => decoder.array(),
        };
        (0..count.map_or(0, |count| count.unwrap_or(u64::MAX))).map_while(move |_| {
            let start = decoder.position();
            decoder.datatype().ok().filter(|&it| it != Type::Break)?;
            decoder.skip().ok()?;
            self.0.get(start..decoder.position()).map(Value)
        })
    }

    /// Returns the values of a map for the keys 0 to N - 1.
    pub fn fields<const N: usize>(self) -> [Value<'a>; N] {
        let (mut fields, mut elements) = ([Value::default(); N], self.elements());
        while let Some((key, value)) = elements.next().zip(elements.next()) {
            if let Some(field) =
                key.int().and_then(|key| fields.get_mut(usize::try_from(key).ok()?))
            {
                *field = value;
            }
        }
        fields
    }
}

/// Consumes and returns the bytes that `read` decodes, and refills the buffer as often as needed.
pub fn take<T>(
    buffer: &mut Buffer,
    read: impl Fn(&mut Decoder<'_>) -> Result<T, minicbor::decode::Error>,
) -> Result<(T, Vec<u8>), Stop> {
    let mut has_more = true;
    loop {
        let (mut decoder, available) = (Decoder::new(buffer.unread()), buffer.unread().len());
        match read(&mut decoder) {
            Ok(result) => {
                let bytes = buffer.unread().get(..decoder.position()).ok_or(Stop::Cut)?.to_vec();
                buffer.consume(bytes.len());
                return Ok((result, bytes));
            }
            Err(error) if !error.is_end_of_input() => {
                return Err(Stop::Damaged("it is no valid CBOR"));
            }
            Err(_) if !has_more => return Err(Stop::Cut),
            Err(_) if available >= MAX_ITEM_BYTES => {
                return Err(Stop::Damaged("a block is larger than the limit of 32 MiB"));
            }
            Err(_) => has_more = buffer.fill((2 * available).clamp(1 << 16, MAX_ITEM_BYTES))?,
        }
    }
}
