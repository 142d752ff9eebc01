//! Runs fastembed on `rten`, a pure-Rust inference engine, so that no native runtime is needed.
//!
//! fastembed talks to ONNX Runtime's C API through the `ort` crate. This module stands in for the
//! part of that API which a text embedding calls: 64-bit integer inputs and rank-3 float outputs.
//! Every other entry of the table is `ort`'s own stub, which reports that it is not implemented.
//!
//! # Safety
//!
//! The only caller is `ort`, at the version pinned in `Cargo.toml`. Every entry relies on what the
//! C API requires of a caller:
//!
//! - An out-pointer is valid for one write, and an array for as many elements as its length says.
//! - A name is a NUL-terminated string.
//! - A handle is one that this module gave out, for the same C type, and has not been released.
//!
//! Each kind of handle is a `Box` of one Rust type:
//!
//! | C type | Rust type |
//! |---|---|
//! | `OrtSession` | [`Model`] |
//! | `OrtValue` | [`Tensor`] |
//! | `OrtTypeInfo`, `OrtTensorTypeAndShapeInfo` | [`Layout`] |
//!
//! Environments, options and memory descriptions hold no state, so their handles are dangling
//! pointers that nothing reads.

#![allow(non_snake_case)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Once;
use std::{ptr, slice};

use anyhow::{Context, Result, bail, ensure};
use ort::sys::stub::Error;
use ort::sys::{ONNXTensorElementDataType as Element, *};
use rten::{Dimension, Model, NodeId};

use super::inference::{self, Input};

const INTEGER: Element = Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64;
const FLOAT: Element = Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
const PATH_PREFIX: &str = "path:";
const PREPACKED_PREFIX: &str = "prepacked:";
/// How the C API writes a size that depends on the input.
const DYNAMIC_SIZE: i64 = -1;

/// Makes `ort` call this module. It must come before any other use of `ort`.
pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        ort::set_api(api());
    });
}

/// What to give fastembed in place of the model's bytes. That spares two copies of the weights.
pub fn by_path(path: &Path, prepacks: bool) -> Result<Vec<u8>> {
    let path = path.to_str().context("its path is not valid Unicode")?;
    let prefix = if prepacks {
        PREPACKED_PREFIX
    } else {
        PATH_PREFIX
    };
    Ok(format!("{prefix}{path}").into_bytes())
}

#[derive(Clone)]
struct Layout {
    element: Element,
    shape: Vec<i64>,
}

enum Data {
    Integers(Vec<i64>),
    Floats(Vec<f32>),
}

struct Tensor {
    layout: Layout,
    data: Data,
}

fn handle<T, C>(value: T) -> *mut C {
    Box::into_raw(Box::new(value)).cast()
}

/// # Safety
/// `handle` is a live handle to a `T`.
unsafe fn borrow<'a, T, C>(handle: *const C) -> &'a T {
    // SAFETY: it came from `Box::<T>::into_raw`.
    unsafe { &*handle.cast() }
}

/// # Safety
/// As for [`borrow`], and nothing else is using the handle.
unsafe fn borrow_mut<'a, T, C>(handle: *mut C) -> &'a mut T {
    // SAFETY: it came from `Box::<T>::into_raw`.
    unsafe { &mut *handle.cast() }
}

/// # Safety
/// `start` points to `length` elements. With none, C allows it to be null.
unsafe fn array<'a, T>(start: *const T, length: usize) -> &'a [T] {
    if length == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(start, length) }
}

/// # Safety
/// `start` has room for `length` elements.
unsafe fn fill<T>(start: *mut T, length: usize, values: impl IntoIterator<Item = T>) {
    for (index, value) in (0..length).zip(values) {
        // SAFETY: the index is below the length.
        unsafe { start.add(index).write(value) }
    }
}

unsafe extern "system" fn release<T, C>(handle: *mut C) {
    if !handle.is_null() {
        // SAFETY: it came from `Box::<T>::into_raw`, and is released once.
        drop(unsafe { Box::from_raw(handle.cast::<T>()) });
    }
}

unsafe extern "system" fn release_nothing<C>(_: *mut C) {}

unsafe extern "system" fn release_name(_: *mut OrtAllocator, name: *mut c_void) {
    // SAFETY: the names from `node_name` are all that `ort` gets from this allocator.
    drop(unsafe { CString::from_raw(name.cast()) });
}

unsafe extern "system" fn allocator_info(_: *const OrtAllocator) -> *const OrtMemoryInfo {
    ptr::dangling()
}

static ALLOCATOR: OrtAllocator = OrtAllocator {
    version: ORT_API_VERSION,
    Alloc: None,
    Free: Some(release_name),
    Info: Some(allocator_info),
    Reserve: None,
    GetStats: None,
    AllocOnStream: None,
};

fn node_name(model: &Model, node: NodeId) -> Result<*mut c_char> {
    let name = model.node_info(node).and_then(|info| info.name());
    Ok(CString::new(name.unwrap_or_default())?.into_raw())
}

fn node_layout(model: &Model, node: NodeId, element: Element) -> Layout {
    let size = |dimension: &Dimension| match dimension {
        Dimension::Fixed(size) => *size as i64,
        _ => DYNAMIC_SIZE,
    };
    let dimensions = model
        .node_info(node)
        .and_then(|info| info.shape())
        .unwrap_or_default();
    Layout {
        element,
        shape: dimensions.iter().map(size).collect(),
    }
}

fn load(bytes: &[u8]) -> Result<Model> {
    let given = std::str::from_utf8(bytes)?;
    if let Some(path) = given.strip_prefix(PREPACKED_PREFIX) {
        return inference::load(path, true);
    }
    let path = given.strip_prefix(PATH_PREFIX);
    inference::load(path.context("a model must be given by its path")?, false)
}

fn run(model: &Model, tensors: Vec<(&str, &Tensor)>, outputs: Vec<&str>) -> Result<Vec<Tensor>> {
    let mut inputs = Vec::new();
    let mut padded_length = 0;
    for (name, tensor) in tensors {
        let (Data::Integers(numbers), [_, length]) = (&tensor.data, &tensor.layout.shape[..])
        else {
            bail!("the input {name} is not a matrix of integers")
        };
        padded_length = usize::try_from(*length)?;
        inputs.push(Input { name, numbers });
    }
    let [output] = outputs[..] else {
        bail!("only a model with one output is supported")
    };
    let output = inference::run(model, &inputs, padded_length, output)?;
    Ok(vec![Tensor {
        layout: Layout {
            element: FLOAT,
            shape: output.shape.map(|size| size as i64).into(),
        },
        data: Data::Floats(output.floats),
    }])
}

/// Turns an error or a panic into a status, since neither may cross into the C calling convention.
fn status(body: impl FnOnce() -> Result<()>) -> OrtStatusPtr {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => OrtStatusPtr::default(),
        Ok(Err(error)) => {
            Error::new_sys(OrtErrorCode::ORT_FAIL, error.to_string().replace('\0', ""))
        }
        Err(_) => Error::new_sys(OrtErrorCode::ORT_FAIL, "the inference engine panicked"),
    }
}

/// Defines each entry, and the table of them all.
macro_rules! entries {
    ($($name:ident($($argument:tt: $type:ty),* $(,)?) $body:block)*) => {
        $(
            #[allow(unused_unsafe)]
            unsafe extern "system" fn $name($($argument: $type),*) -> OrtStatusPtr {
                status(|| {
                    // SAFETY: a body only writes to its out-pointers and reads its arrays, names
                    // and handles, which the module's safety section makes valid.
                    unsafe { $body };
                    Ok(())
                })
            }
        )*

        fn api() -> OrtApi {
            OrtApi {
                $($name,)*
                ReleaseSession: release::<Model, _>,
                ReleaseValue: release::<Tensor, _>,
                ReleaseStatus: release::<Error, _>,
                ReleaseTypeInfo: release::<Layout, _>,
                ReleaseTensorTypeAndShapeInfo: release::<Layout, _>,
                ReleaseEnv: release_nothing,
                ReleaseSessionOptions: release_nothing,
                ReleaseMemoryInfo: release_nothing,
                ReleaseAllocator: release_nothing,
                ..stub::api()
            }
        }
    };
}

type Session = *const OrtSession;
type Info = OrtTensorTypeAndShapeInfo;
type Memory = *const OrtMemoryInfo;
type Names = *const *const c_char;

entries! {
    // Sessions.
    CreateEnv(_: OrtLoggingLevel, _: *const c_char, out: *mut *mut OrtEnv) {
        *out = ptr::dangling_mut()
    }
    CreateSessionOptions(out: *mut *mut OrtSessionOptions) {
        *out = ptr::dangling_mut()
    }
    CloneSessionOptions(_: *const OrtSessionOptions, out: *mut *mut OrtSessionOptions) {
        *out = ptr::dangling_mut()
    }
    SetSessionGraphOptimizationLevel(_: *mut OrtSessionOptions, _: GraphOptimizationLevel) {}
    CreateSessionFromArray(
        _: *const OrtEnv,
        bytes: *const c_void,
        length: usize,
        _: *const OrtSessionOptions,
        out: *mut *mut OrtSession,
    ) {
        *out = handle(load(array(bytes.cast(), length))?)
    }
    SessionGetInputCount(session: Session, out: *mut usize) {
        *out = borrow::<Model, _>(session).input_ids().len()
    }
    SessionGetOutputCount(session: Session, out: *mut usize) {
        *out = borrow::<Model, _>(session).output_ids().len()
    }
    SessionGetOverridableInitializerCount(_: Session, out: *mut usize) {
        *out = 0
    }
    SessionGetInputName(
        session: Session,
        index: usize,
        _: *mut OrtAllocator,
        out: *mut *mut c_char,
    ) {
        let model: &Model = borrow(session);
        *out = node_name(model, model.input_ids()[index])?
    }
    SessionGetOutputName(
        session: Session,
        index: usize,
        _: *mut OrtAllocator,
        out: *mut *mut c_char,
    ) {
        let model: &Model = borrow(session);
        *out = node_name(model, model.output_ids()[index])?
    }
    SessionGetInputTypeInfo(session: Session, index: usize, out: *mut *mut OrtTypeInfo) {
        let model: &Model = borrow(session);
        *out = handle(node_layout(model, model.input_ids()[index], INTEGER))
    }
    SessionGetOutputTypeInfo(session: Session, index: usize, out: *mut *mut OrtTypeInfo) {
        let model: &Model = borrow(session);
        *out = handle(node_layout(model, model.output_ids()[index], FLOAT))
    }
    Run(
        session: *mut OrtSession,
        _: *const OrtRunOptions,
        input_names: Names,
        inputs: *const *const OrtValue,
        input_count: usize,
        output_names: Names,
        output_count: usize,
        out: *mut *mut OrtValue,
    ) {
        let names = |names, count| -> Result<Vec<&str>, _> {
            array(names, count).iter().map(|name| CStr::from_ptr(*name).to_str()).collect()
        };
        let tensors = array(inputs, input_count).iter().map(|input| borrow::<Tensor, _>(*input));
        let inputs = names(input_names, input_count)?.into_iter().zip(tensors).collect();
        let wanted = names(output_names, output_count)?;
        let outputs = run(borrow(session.cast_const()), inputs, wanted)?;
        fill(out, output_count, outputs.into_iter().map(handle))
    }

    // Tensors. An input is copied, so the caller's buffer need not outlive the call.
    CreateTensorWithDataAsOrtValue(
        _: Memory,
        data: *mut c_void,
        bytes: usize,
        shape: *const i64,
        rank: usize,
        element: Element,
        out: *mut *mut OrtValue,
    ) {
        ensure!(element == INTEGER, "only inputs of 64-bit integers are supported");
        let integers = array(data.cast_const().cast(), bytes / size_of::<i64>());
        let layout = Layout { element, shape: array(shape, rank).to_vec() };
        *out = handle(Tensor { layout, data: Data::Integers(integers.to_vec()) })
    }
    GetTensorMutableData(value: *mut OrtValue, out: *mut *mut c_void) {
        *out = match &mut borrow_mut::<Tensor, _>(value).data {
            Data::Integers(integers) => integers.as_mut_ptr().cast(),
            Data::Floats(floats) => floats.as_mut_ptr().cast(),
        }
    }
    GetTensorSizeInBytes(value: *const OrtValue, out: *mut usize) {
        *out = match &borrow::<Tensor, _>(value).data {
            Data::Integers(integers) => size_of_val(integers.as_slice()),
            Data::Floats(floats) => size_of_val(floats.as_slice()),
        }
    }
    GetTensorElementTypeAndShapeDataReference(
        value: *const OrtValue,
        element: *mut Element,
        shape: *mut *const i64,
        rank: *mut usize,
    ) {
        let layout = &borrow::<Tensor, _>(value).layout;
        *element = layout.element;
        *shape = layout.shape.as_ptr();
        *rank = layout.shape.len();
    }
    GetValueType(_: *const OrtValue, out: *mut ONNXType) {
        *out = ONNXType::ONNX_TYPE_TENSOR
    }
    IsTensor(_: *const OrtValue, out: *mut c_int) {
        *out = 1
    }

    // Types and shapes.
    GetTypeInfo(value: *const OrtValue, out: *mut *mut OrtTypeInfo) {
        *out = handle(borrow::<Tensor, _>(value).layout.clone())
    }
    GetTensorTypeAndShape(value: *const OrtValue, out: *mut *mut Info) {
        *out = handle(borrow::<Tensor, _>(value).layout.clone())
    }
    CreateTensorTypeAndShapeInfo(out: *mut *mut Info) {
        *out = handle(Layout { element: FLOAT, shape: Vec::new() })
    }
    SetTensorElementType(info: *mut Info, element: Element) {
        borrow_mut::<Layout, _>(info).element = element
    }
    SetDimensions(info: *mut Info, shape: *const i64, rank: usize) {
        borrow_mut::<Layout, _>(info).shape = array(shape, rank).to_vec()
    }
    SetSymbolicDimensions(_: *mut Info, _: *mut *const c_char, _: usize) {}
    GetOnnxTypeFromTypeInfo(_: *const OrtTypeInfo, out: *mut ONNXType) {
        *out = ONNXType::ONNX_TYPE_TENSOR
    }
    CastTypeInfoToTensorInfo(info: *const OrtTypeInfo, out: *mut *const Info) {
        *out = info.cast()
    }
    GetTensorElementType(info: *const Info, out: *mut Element) {
        *out = borrow::<Layout, _>(info).element
    }
    GetDimensionsCount(info: *const Info, out: *mut usize) {
        *out = borrow::<Layout, _>(info).shape.len()
    }
    GetDimensions(info: *const Info, out: *mut i64, rank: usize) {
        fill(out, rank, borrow::<Layout, _>(info).shape.clone())
    }
    GetSymbolicDimensions(_: *const Info, out: *mut *const c_char, rank: usize) {
        fill(out, rank, std::iter::repeat(c"".as_ptr()))
    }

    // Memory, all of which is the CPU's. Nothing writes through the allocator's pointer.
    GetAllocatorWithDefaultOptions(out: *mut *mut OrtAllocator) {
        *out = (&raw const ALLOCATOR).cast_mut()
    }
    CreateAllocator(_: Session, _: Memory, out: *mut *mut OrtAllocator) {
        *out = (&raw const ALLOCATOR).cast_mut()
    }
    AllocatorFree(allocator: *mut OrtAllocator, name: *mut c_void) {
        release_name(allocator, name)
    }
    AllocatorGetInfo(_: *const OrtAllocator, out: *mut Memory) {
        *out = ptr::dangling()
    }
    CreateMemoryInfo(
        _: *const c_char,
        _: OrtAllocatorType,
        _: c_int,
        _: OrtMemType,
        out: *mut *mut OrtMemoryInfo,
    ) {
        *out = ptr::dangling_mut()
    }
    CreateCpuMemoryInfo(_: OrtAllocatorType, _: OrtMemType, out: *mut *mut OrtMemoryInfo) {
        *out = ptr::dangling_mut()
    }
    CompareMemoryInfo(_: Memory, _: Memory, out: *mut c_int) {
        *out = 0
    }
    SessionGetMemoryInfoForInputs(_: Session, out: *mut Memory, count: usize) {
        fill(out, count, std::iter::repeat(ptr::dangling()))
    }
    SessionGetMemoryInfoForOutputs(_: Session, out: *mut Memory, count: usize) {
        fill(out, count, std::iter::repeat(ptr::dangling()))
    }
    GetTensorMemoryInfo(_: *const OrtValue, out: *mut Memory) {
        *out = ptr::dangling()
    }
    MemoryInfoGetName(_: Memory, out: *mut *const c_char) {
        *out = c"Cpu".as_ptr()
    }
    MemoryInfoGetId(_: Memory, out: *mut c_int) {
        *out = 0
    }
    MemoryInfoGetMemType(_: Memory, out: *mut OrtMemType) {
        *out = OrtMemType::OrtMemTypeDefault
    }
    MemoryInfoGetType(_: Memory, out: *mut OrtAllocatorType) {
        *out = OrtAllocatorType::OrtDeviceAllocator
    }
}
