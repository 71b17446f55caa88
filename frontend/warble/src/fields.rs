//! Extends [`Reader`] with the field patterns of Warble's files.
//!
//! A list reader reads every element before it returns `None`, so that all invalid elements are reported.

use dw_ir::Spanned;
use dw_syntax::{Field, Reader};

use crate::profile::Name;

pub(crate) trait ReaderExt {
    fn read_string(&mut self, field: Field) -> Option<Name>;
    fn read_string_field(&mut self, parent: Field, key: &str) -> Option<Name>;
    fn read_boolean_field(&mut self, parent: Field, key: &str) -> Option<Spanned<bool>>;
    fn read_object_field<'t>(&mut self, parent: Field<'t>, key: &str) -> Option<Field<'t>>;
    fn read_elements<T>(&mut self, list: Field, read: impl Fn(&mut Self, Field) -> Option<T>) -> Option<Vec<T>>;

    /// An absent or null field is an empty list.
    fn read_optional_list<T>(
        &mut self,
        parent: Field,
        key: &str,
        read: impl Fn(&mut Self, Field) -> Option<T>,
    ) -> Option<Vec<T>> {
        get_non_null(parent, key).map_or(Some(Vec::new()), |list| self.read_elements(list, read))
    }
}

impl ReaderExt for Reader<'_> {
    fn read_string(&mut self, field: Field) -> Option<Name> {
        Some(self.read_str(field)?.map(str::to_owned))
    }

    fn read_string_field(&mut self, parent: Field, key: &str) -> Option<Name> {
        self.require_field(parent, key).and_then(|field| self.read_string(field))
    }

    fn read_boolean_field(&mut self, parent: Field, key: &str) -> Option<Spanned<bool>> {
        let field = self.require_field(parent, key)?;
        Some(Spanned::new(self.read_boolean(field)?, field.value.span))
    }

    fn read_object_field<'t>(&mut self, parent: Field<'t>, key: &str) -> Option<Field<'t>> {
        self.require_field(parent, key).filter(|field| self.read_object(*field).is_some())
    }

    fn read_elements<T>(&mut self, list: Field, read: impl Fn(&mut Self, Field) -> Option<T>) -> Option<Vec<T>> {
        let entries: Vec<_> = self.read_list(list)?.into_iter().map(|entry| read(self, entry)).collect();
        entries.into_iter().collect()
    }
}

/// Returns the member `key` of `parent`, unless it is absent or null.
pub(crate) fn get_non_null<'t>(parent: Field<'t>, key: &str) -> Option<Field<'t>> {
    parent.get(key).filter(|field| !field.value.is_null())
}

/// Returns `Some(None)` if the field is absent or null, and `None` if `read` reported an error.
pub(crate) fn read_optional<'t, T>(
    parent: Field<'t>,
    key: &str,
    read: impl FnOnce(Field<'t>) -> Option<T>,
) -> Option<Option<T>> {
    get_non_null(parent, key).map_or(Some(None), |field| read(field).map(Some))
}
