//! Visits the objects of one of a result's JSON arrays as rows of named texts, without building
//! the JSON: there can be millions.
//!
//! Nested keys join with `_`, and a unit moves to the end: `causes_ns.host` is `causes_host_ns`.
//! Lists of plain values join with `;`, and lists of objects are left to JSON.

use std::{fmt, io};

use serde::ser::{self, Impossible, Serialize};
use serde_json::Value;

use super::csv::inert;

#[derive(Default)]
pub(super) struct Row {
    names: String,
    texts: String,
    /// Where each field's name and text end.
    ends: Vec<(usize, usize)>,
}

impl Row {
    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.ends.iter().scan((0, 0), |starts, &ends| {
            let starts = std::mem::replace(starts, ends);
            Some((&self.names[starts.0..ends.0], &self.texts[starts.1..ends.1]))
        })
    }
}

pub(super) fn rows(
    result: &(impl Serialize + ?Sized),
    array: &str,
    visit: &mut dyn FnMut(&Row) -> io::Result<()>,
) -> io::Result<()> {
    let mut flattener = Flattener {
        array,
        visit,
        failure: None,
        open: Vec::new(),
        prefix: String::new(),
        key: String::new(),
        is_in_key: false,
        row: Row::default(),
    };
    result
        .serialize(&mut flattener)
        .map_err(|error| flattener.failure.unwrap_or_else(|| io::Error::other(error)))
}

/// An object or a list that is being serialized.
enum Open {
    Result,
    Rows,
    /// A row, or an object in one. `outer_prefix` is the prefix's length outside it.
    Object {
        outer_prefix: usize,
        unit: &'static str,
    },
    /// A list in a row; `None` once it has shown an object.
    List(Option<Vec<String>>),
}

struct Flattener<'a> {
    array: &'a str,
    visit: &'a mut dyn FnMut(&Row) -> io::Result<()>,
    failure: Option<io::Error>,
    open: Vec<Open>,
    prefix: String,
    /// Of the value that comes next.
    key: String,
    is_in_key: bool,
    row: Row,
}

impl Flattener<'_> {
    fn add_field(&mut self, unit: &str, text: &str) {
        let Row { names, texts, ends } = &mut self.row;
        names.extend([&*self.prefix, &self.key, unit]);
        texts.push_str(text);
        ends.push((names.len(), texts.len()));
    }

    fn plain(&mut self, text: &str) -> fmt::Result {
        match self.open.last() {
            _ if self.is_in_key => self.key.push_str(text),
            Some(&Open::Object { unit, .. }) => self.add_field(unit, text),
            _ => {}
        }
        Ok(())
    }

    fn begin_object(&mut self) {
        let outer_prefix = self.prefix.len();
        let object = match self.open.last() {
            None => Open::Result,
            Some(&Open::Object { unit, .. }) => {
                let (stem, unit) =
                    self.key.strip_suffix("_ns").map_or((&*self.key, unit), |stem| (stem, "_ns"));
                self.prefix.extend([stem, "_"]);
                Open::Object { outer_prefix, unit }
            }
            Some(_) => Open::Object { outer_prefix, unit: "" },
        };
        self.open.push(object);
    }

    fn value(&mut self, value: &(impl Serialize + ?Sized)) -> fmt::Result {
        match self.open.last_mut() {
            Some(Open::Result) if self.key != self.array => Ok(()),
            Some(Open::List(None)) => Ok(()),
            Some(Open::List(list @ Some(_))) => {
                match serde_json::to_value(value).map_err(|_| fmt::Error)? {
                    Value::Object(_) => *list = None,
                    Value::Null => list.get_or_insert_default().push(String::new()),
                    Value::String(text) => list.get_or_insert_default().push(inert(&text).into_owned()),
                    other => list.get_or_insert_default().push(other.to_string()),
                }
                Ok(())
            }
            _ => value.serialize(self),
        }
    }

    fn close(&mut self) -> fmt::Result {
        match (self.open.pop(), self.open.last()) {
            (Some(Open::Object { .. }), Some(Open::Rows)) => {
                self.failure = (self.visit)(&self.row).err();
                self.row.names.clear();
                self.row.texts.clear();
                self.row.ends.clear();
            }
            (Some(Open::Object { outer_prefix, .. }), _) => self.prefix.truncate(outer_prefix),
            (Some(Open::List(Some(items))), Some(Open::Object { .. })) if !items.is_empty() => {
                self.add_field("", &items.join(";"));
            }
            _ => {}
        }
        if self.failure.is_some() { Err(fmt::Error) } else { Ok(()) }
    }
}

macro_rules! integers {
    ($($method:ident($kind:ty)),*) => {$(
        fn $method(self, value: $kind) -> fmt::Result {
            self.plain(itoa::Buffer::new().format(value))
        }
    )*};
}

type Unused = Impossible<(), fmt::Error>;

impl ser::Serializer for &mut Flattener<'_> {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeTupleStruct = Unused;
    type SerializeTupleVariant = Unused;
    type SerializeStructVariant = Unused;

    integers!(serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64));
    integers!(serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64));

    fn serialize_bool(self, value: bool) -> fmt::Result {
        self.plain(if value { "true" } else { "false" })
    }

    fn serialize_char(self, value: char) -> fmt::Result {
        self.serialize_str(&value.to_string())
    }

    fn serialize_f32(self, value: f32) -> fmt::Result {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> fmt::Result {
        match serde_json::Number::from_f64(value) {
            Some(number) => self.plain(&number.to_string()),
            None => self.serialize_none(),
        }
    }

    fn serialize_str(self, text: &str) -> fmt::Result {
        if self.is_in_key { self.plain(text) } else { self.plain(&inert(text)) }
    }

    fn serialize_bytes(self, bytes: &[u8]) -> fmt::Result {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> fmt::Result {
        self.plain("")
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> fmt::Result {
        value.serialize(self)
    }

    fn serialize_unit(self) -> fmt::Result {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &str) -> fmt::Result {
        self.serialize_none()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> fmt::Result {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> fmt::Result {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> fmt::Result {
        self.collect_map([(variant, value)])
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, fmt::Error> {
        let is_rows = matches!(self.open.last(), Some(Open::Result));
        self.open.push(if is_rows { Open::Rows } else { Open::List(Some(Vec::new())) });
        Ok(self)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, fmt::Error> {
        self.serialize_seq(None)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self, fmt::Error> {
        self.begin_object();
        Ok(self)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, fmt::Error> {
        self.serialize_map(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Unused, fmt::Error> {
        Err(fmt::Error)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, _: &str, _: usize) -> Result<Unused, fmt::Error> {
        Err(fmt::Error)
    }

    fn serialize_struct_variant(self, _: &str, _: u32, _: &str, _: usize) -> Result<Unused, fmt::Error> {
        Err(fmt::Error)
    }
}

macro_rules! containers {
    ($($Trait:ident { $($method:item)* })*) => {$(
        impl ser::$Trait for &mut Flattener<'_> {
            type Ok = ();
            type Error = fmt::Error;

            $($method)*

            fn end(self) -> fmt::Result {
                self.close()
            }
        }
    )*};
}

containers! {
    SerializeSeq {
        fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> fmt::Result {
            self.value(value)
        }
    }
    SerializeTuple {
        fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> fmt::Result {
            self.value(value)
        }
    }
    SerializeStruct {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> fmt::Result {
            key.clone_into(&mut self.key);
            self.value(value)
        }
    }
    SerializeMap {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> fmt::Result {
            self.key.clear();
            self.is_in_key = true;
            key.serialize(&mut **self).inspect(|()| self.is_in_key = false)
        }

        fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> fmt::Result {
            self.value(value)
        }
    }
}
