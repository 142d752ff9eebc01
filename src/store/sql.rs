//! Small helpers around rusqlite. Every statement is prepared once and cached.

use anyhow::Result;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{OptionalExtension, Params, Row, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Barred, EventKind, JobKind, Moment, Store, Tx};
use crate::domain::{Kind, Level, Outcome, Role, Tool};

impl Store {
    pub(super) fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_row(params, map)
            .optional()?)
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_map(params, map)?
            .collect::<rusqlite::Result<_>>()?)
    }

    /// Streams the rows, for results that are too large to hold.
    pub(super) fn each(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            visit(row)?;
        }
        Ok(())
    }

    /// The first column of the first row, unless that is missing or NULL.
    pub(super) fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.row(sql, params, |row| row.get(0))?.flatten())
    }

    pub(super) fn number(&self, sql: &str, params: impl Params) -> Result<i64> {
        Ok(self.value(sql, params)?.unwrap_or(0))
    }

    pub(super) fn column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }

    pub fn meta(&self, key: &str) -> Result<Option<i64>> {
        self.value("SELECT value FROM meta WHERE key = ?", [key])
    }
}

impl Tx<'_> {
    /// Returns the number of rows changed.
    pub(super) fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    pub(super) fn insert(&self, sql: &str, params: impl Params) -> Result<i64> {
        Ok(self.connection.prepare_cached(sql)?.insert(params)?)
    }

    pub fn set_meta(&self, key: &str, value: i64) -> Result<()> {
        self.run(
            "INSERT INTO meta VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2",
            (key, value),
        )
        .map(drop)
    }
}

/// A value kept as JSON text. An empty list or object is kept as NULL.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        let json = serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        Some(json)
            .filter(|json| json != "[]" && json != "{}")
            .to_sql(parameter)
    }
}

impl<T: DeserializeOwned + Default> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let parsed = value
            .as_str_or_null()?
            .map_or_else(|| Ok(T::default()), serde_json::from_str);
        parsed
            .map(Json)
            .map_err(|error| FromSqlError::Other(error.into()))
    }
}

pub fn json<T: DeserializeOwned + Default>(row: &Row, index: usize) -> rusqlite::Result<T> {
    row.get::<_, Json<T>>(index).map(|json| json.0)
}

macro_rules! stored_by_name {
    ($($name:ty),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
                self.as_str().to_sql(parameter)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(|error: anyhow::Error| FromSqlError::Other(error.into()))
            }
        }
    )+};
}
stored_by_name!(
    Kind, Role, Tool, Outcome, Level, Barred, EventKind, JobKind, Moment
);
