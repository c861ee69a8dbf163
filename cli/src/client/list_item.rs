//! The items of a flag that takes a list. People type a space after each comma.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, PossibleValuesParser, StringValueParser, TypedValueParser};

#[derive(Clone)]
pub(super) struct Trimmed<P>(P);

pub(super) fn any() -> Trimmed<StringValueParser> {
    Trimmed(StringValueParser::new())
}

pub(super) fn one_of(words: impl Into<PossibleValuesParser>) -> Trimmed<PossibleValuesParser> {
    Trimmed(words.into())
}

impl<P: TypedValueParser> TypedValueParser for Trimmed<P> {
    type Value = P::Value;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<P::Value, clap::Error> {
        self.0.parse_ref(command, flag, value.to_str().map_or(value, |text| OsStr::new(text.trim())))
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        self.0.possible_values()
    }
}
