//! Reads numbered fields of a protobuf message that has no published schema. Reading ends at the first damage.

enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    Fixed,
}

/// Every string, nested message or byte string with this field number.
pub fn all_bytes(message: &[u8], wanted: u64) -> impl Iterator<Item = &[u8]> {
    fields(message).filter_map(move |field| match field {
        (number, Value::Bytes(bytes)) if number == wanted => Some(bytes),
        _ => None,
    })
}

pub fn bytes(message: &[u8], wanted: u64) -> Option<&[u8]> {
    all_bytes(message, wanted).last()
}

pub fn number(message: &[u8], wanted: u64) -> Option<u64> {
    let numbers = fields(message).filter_map(|field| match field {
        (number, Value::Number(value)) if number == wanted => Some(value),
        _ => None,
    });
    numbers.last()
}

fn fields(mut rest: &[u8]) -> impl Iterator<Item = (u64, Value<'_>)> {
    std::iter::from_fn(move || {
        let tag = varint(&mut rest)?;
        let value = match tag & 7 {
            0 => Value::Number(varint(&mut rest)?),
            1 => rest.split_off(..8).map(|_| Value::Fixed)?,
            2 => {
                let length = usize::try_from(varint(&mut rest)?).ok()?;
                Value::Bytes(rest.split_off(..length)?)
            }
            5 => rest.split_off(..4).map(|_| Value::Fixed)?,
            _ => return None,
        };
        Some((tag >> 3, value))
    })
}

/// Takes a number off the front, as from a packed list.
pub fn varint(rest: &mut &[u8]) -> Option<u64> {
    let length = rest.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(rest.split_off(..length)?.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}
