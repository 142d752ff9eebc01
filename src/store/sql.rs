//! Small helpers around rusqlite. Every statement is prepared once and cached.

use anyhow::Result;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{CachedStatement, OptionalExtension, Params, Row, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::errors::is_damage;
use super::{Store, Tx};
use crate::domain::{
    AgentId, Digest, EntryId, Kind, Level, MemoryType, Outcome, Producer, ProjectId, RecordKey,
    RemoteId, Role, SessionId, SessionRowId, StreamId, StreamKey, Tool, TurnKey,
};

impl Store {
    /// Damage is noted wherever it shows, in a transaction or not.
    fn with_statement<T>(
        &self,
        sql: &str,
        run: impl FnOnce(&mut CachedStatement) -> Result<T>,
    ) -> Result<T> {
        let prepare_and_run = || run(&mut self.connection.prepare_cached(sql)?);
        match prepare_and_run() {
            Err(error) if is_damage(&error) => Err(self.explain(error)),
            outcome => outcome,
        }
    }

    pub(super) fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.with_statement(sql, |query| Ok(query.query_row(params, map).optional()?))
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.with_statement(sql, |query| {
            Ok(query
                .query_map(params, map)?
                .collect::<rusqlite::Result<_>>()?)
        })
    }

    /// Streams the rows, for results that are too large to hold.
    pub(super) fn each(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        self.with_statement(sql, |query| {
            let mut rows = query.query(params)?;
            while let Some(row) = rows.next()? {
                visit(row)?;
            }
            Ok(())
        })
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

    /// Whether the query gives a row whose first column is true.
    pub(super) fn holds(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.value(sql, params)?.unwrap_or(false))
    }
}

impl Tx<'_> {
    pub(super) fn run(&self, sql: &str, params: impl Params) -> Result<()> {
        self.changes(sql, params)?;
        Ok(())
    }

    /// Runs a statement, and returns whether it changed any row.
    pub(super) fn changes(&self, sql: &str, params: impl Params) -> Result<bool> {
        self.with_statement(sql, |statement| Ok(statement.execute(params)? > 0))
    }

    pub(super) fn insert(&self, sql: &str, params: impl Params) -> Result<i64> {
        Ok(self.connection.prepare_cached(sql)?.insert(params)?)
    }
}

/// For `LIMIT ?`, where a negative number means none.
pub(super) fn limit(count: usize) -> i64 {
    i64::try_from(count).unwrap_or(-1)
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
        impl rusqlite::ToSql for $name {
            fn to_sql(&self, parameter: rusqlite::types::Assign) -> rusqlite::Result<()> {
                self.as_str().to_sql(parameter)
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(
                value: rusqlite::types::ValueRef,
            ) -> rusqlite::types::FromSqlResult<Self> {
                let parsed: anyhow::Result<Self> = value.as_str()?.parse();
                parsed.map_err(|error| rusqlite::types::FromSqlError::Other(error.into()))
            }
        }
    )+};
}
pub(super) use stored_by_name;
stored_by_name!(Kind, Role, Tool, Outcome, Level, Producer);

macro_rules! stored_as_number {
    ($($name:ty),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
                self.0.to_sql(parameter)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )+};
}
stored_as_number!(EntryId, ProjectId, RemoteId, SessionRowId, StreamId, Digest);

macro_rules! stored_as_text {
    ($($name:ty),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
                self.to_string().to_sql(parameter)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                String::column_result(value).map(Self::from)
            }
        }
    )+};
}
stored_as_text!(
    SessionId, AgentId, StreamKey, TurnKey, RecordKey, MemoryType
);
