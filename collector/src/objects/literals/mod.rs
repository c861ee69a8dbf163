//! A template's literal values, kept only to strike them out of other people's text.

mod normalized;
pub(super) mod redactor;
pub(super) mod values;
