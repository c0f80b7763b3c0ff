/// The members of an object: first those that a union has looked at, then the unread ones.
pub struct Members<'de, A> {
    buffered: std::vec::IntoIter<(Cow<'de, str>, Value)>,
    pending: Option<Value>,
    unread: Option<A>,
    /// One bit for each constant of the layout that has been read.
    seen: u64,
}

impl<'de, A: MapAccess<'de>> Members<'de, A> {
    fn new(buffered: Vec<(Cow<'de, str>, Value)>, unread: Option<A>) -> Self {
        Self {
            buffered: buffered.into_iter(),
            pending: None,
            unread,
            seen: 0,
        }
    }

    fn of(object: Value) -> Self {
        let members = if let Value::Object(map) = object {
            map
        } else {
            Map::new()
        };
        Self::new(
            members
                .into_iter()
                .map(|(key, value)| (key.into(), value))
                .collect(),
            None,
        )
    }

    #[inline]
    pub fn key(&mut self) -> Result<Option<Cow<'de, str>>, A::Error> {
        if let Some((key, value)) = self.buffered.next() {
            self.pending = Some(value);
            return Ok(Some(key));
        }
        match &mut self.unread {
            Some(map) => map.next_key_seed(Text),
            None => Ok(None),
        }
    }

    #[inline]
    fn next<S: MemberSeed<'de>>(&mut self, key: &str, source: S) -> Result<S::Value, A::Error> {
        match &mut self.unread {
            Some(map) if self.pending.is_none() => {
                map.next_value_seed(source).map_err(|error| at(key, &error))
            }
            _ => {
                let value = self.pending.take().unwrap_or_default();
                source.take(value).map_err(|error| at(key, &error))
            }
        }
    }

    pub fn value<T: Wire>(&mut self, key: &str, slot: &mut Option<T>) -> Result<(), A::Error> {
        *slot = Some(self.next(key, Seed(PhantomData))?);
        Ok(())
    }

    /// Reads a member that has no field: a constant, or one that the schema does not name.
    pub fn other<X: Extra>(
        &mut self,
        layout: &Layout,
        key: Cow<str>,
        extra: &mut X,
    ) -> Result<(), A::Error> {
        match layout.constant(&key) {
            Some(index) => {
                self.seen |= 1 << index;
                self.next(&key, OneOf(&[layout.constants[index].1]))
                    .map(drop)
            }
            None => {
                let value = self.next(&key, Seed(PhantomData))?;
                extra.put(key.into_owned(), value);
                Ok(())
            }
        }
    }

    pub fn require_constants(&self, layout: &Layout) -> Result<(), A::Error> {
        for (index, (name, _, implied)) in layout.constants.iter().enumerate() {
            if !implied && self.seen & (1 << index) == 0 {
                return Err(missing(name));
            }
        }
        Ok(())
    }

    pub fn omitted(&self, layout: &Layout, name: &str) -> bool {
        layout
            .constant(name)
            .is_some_and(|index| self.seen & (1 << index) == 0)
    }
}

/// Reads a member's value, whether it is buffered or unread.
trait MemberSeed<'de>: DeserializeSeed<'de> {
    fn take(self, value: Value) -> serde_json::Result<Self::Value> {
        self.deserialize(value)
    }
}

impl MemberSeed<'_> for OneOf<'_> {}

impl<T: Wire> MemberSeed<'_> for Seed<T> {
    fn take(self, value: Value) -> serde_json::Result<T> {
        T::take(value)
    }
}

/// Stands in for the `MapAccess` of an object whose members are all buffered. It has no values.
enum NoMembers {}

impl<'de> MapAccess<'de> for NoMembers {
    type Error = serde_json::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        _: S,
    ) -> serde_json::Result<Option<S::Value>> {
        match *self {}
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, _: S) -> serde_json::Result<S::Value> {
        match *self {}
    }
}

impl Layout {
    #[inline]
    fn constant(&self, name: &str) -> Option<usize> {
        self.constants
            .iter()
            .position(|constant| constant.0 == name)
    }

    /// `tests` are for the required members, the optional ones, and last for all others.
    pub fn fits(&self, value: &Value, tests: &[fn(&Value) -> bool]) -> bool {
        let Value::Object(members) = value else {
            return false;
        };
        let fixed = self.constants.iter().filter(|it| !it.2).map(|it| &it.0);
        let fits = |(key, value): (&String, &Value)| match self.constant(key) {
            Some(index) => self.constants[index].1.matches(value),
            None => {
                let declared = self
                    .required
                    .iter()
                    .chain(self.optional)
                    .position(|name| name == key);
                tests[declared.unwrap_or(tests.len() - 1)](value)
            }
        };
        fixed
            .chain(self.required)
            .all(|name| members.contains_key(*name))
            && members.iter().all(fits)
    }
}

/// A map that holds the members which an object does not declare.
pub trait Extra {
    type Item: Wire;

    fn put(&mut self, key: String, value: Self::Item);
    fn has(&self, key: &str) -> bool;
    fn entries(&self) -> impl Iterator<Item = (&String, &Self::Item)>;
}

macro_rules! maps {
    ($(<$($parameter:ident)?> $map:ty = $item:ty,)*) => {$(
        impl<$($parameter: Wire)?> Extra for $map {
            type Item = $item;

            fn put(&mut self, key: String, value: $item) {
                self.insert(key, value);
            }

            #[inline]
            fn has(&self, key: &str) -> bool {
                !self.is_empty() && self.contains_key(key)
            }

            fn entries(&self) -> impl Iterator<Item = (&String, &$item)> {
                self.iter()
            }
        }

        impl<$($parameter: Wire)?> Wire for $map {
            #[inline]
            fn fits(value: &Value) -> bool {
                Self::LAYOUT.fits(value, &[<$item>::fits])
            }

            #[inline]
            fn print(&self, out: &mut String) {
                ObjectWriter::new(TextSink::open(out), self).end();
            }

            fn from_members<'de, A: MapAccess<'de>>(members: &mut Members<'de, A>) -> Result<Self, A::Error> {
                let mut map = Self::new();
                while let Some(key) = members.key()? {
                    members.other(Self::LAYOUT, key, &mut map)?;
                }
                Ok(map)
            }
        }
    )*};
}

maps! { <> Map<String, Value> = Value, <T> BTreeMap<String, T> = T, }

macro_rules! __wire_deserialize {
    ($type:ident) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                wire::Wire::read(source)
            }
        }
    };
}

/// Implements `Serialize` and `Deserialize` for a struct. Constants are written first.
macro_rules! __wire_object {
    (
        $type:ident
        $(constant $constant:literal = $form:ident($value:literal),)*
        $(implied $implied:literal = $implied_form:ident($implied_value:literal) unless $omit:ident,)*
        $(required $required:literal => $field:ident: $field_type:ty,)*
        $(optional $optional:literal => $option:ident: $option_type:ty,)*
        other => $extra_type:ty,
    ) => {
        impl wire::Wire for $type {
            const LAYOUT: &'static wire::Layout = &wire::Layout {
                constants: &[
                    $(($constant, wire::Constant::$form($value), false),)*
                    $(($implied, wire::Constant::$implied_form($implied_value), true),)*
                ],
                required: &[$($required),*],
                optional: &[$($optional),*],
            };

            #[inline]
            fn fits(value: &serde_json::Value) -> bool {
                <Self as wire::Wire>::LAYOUT.fits(value, &[
                    $(<$field_type as wire::Wire>::fits,)*
                    $(<$option_type as wire::Wire>::fits,)*
                    <<$extra_type as wire::Extra>::Item as wire::Wire>::fits,
                ])
            }

            #[inline]
            fn print(&self, out: &mut String) {
                self.write_members(wire::TextSink::open(out));
            }

            fn from_members<'de, A: serde::de::MapAccess<'de>>(members: &mut wire::Members<'de, A>) -> Result<Self, A::Error> {
                $(let mut $field = None;)*
                $(let mut $option = None;)*
                let mut extra = Default::default();
                while let Some(key) = members.key()? {
                    match &*key {
                        $($required => members.value($required, &mut $field),)*
                        $($optional => members.value($optional, &mut $option),)*
                        _ => members.other(<Self as wire::Wire>::LAYOUT, key, &mut extra),
                    }?;
                }
                members.require_constants(<Self as wire::Wire>::LAYOUT)?;
                $(let Some($field) = $field else { return Err(wire::missing($required)) };)*
                Ok(Self { $($field,)* $($option,)* $($omit: members.omitted(<Self as wire::Wire>::LAYOUT, $implied),)* extra })
            }
        }

        impl $type {
            #[inline]
            fn write_members<S: wire::Sink>(&self, sink: S) -> S::Done {
                let mut writer = wire::ObjectWriter::new(sink, &self.extra);
                $(writer.member($constant, stringify!($constant), &wire::Constant::$form($value));)*
                $(if !self.$omit {
                    writer.member($implied, stringify!($implied), &wire::Constant::$implied_form($implied_value));
                })*
                $(writer.member($required, stringify!($required), &self.$field);)*
                $(writer.optional($optional, stringify!($optional), &self.$option);)*
                writer.end()
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, sink: S) -> Result<S::Ok, S::Error> {
                self.write_members(wire::SerdeSink(sink.serialize_map(None)?, Ok(())))
            }
        }

        wire::deserialize!($type);
    };
}

pub(crate) use {__wire_deserialize as deserialize, __wire_object as object};
