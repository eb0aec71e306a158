//! NumPy arrays as arguments.

use numpy::ndarray::{ArrayView, Dimension, Ix1, Ix2};
use numpy::{Element, PyArray, PyArrayMethods, PyReadonlyArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

/// An array that Rust may read. One that is not aligned is copied, as is a field of packed records or what Dask receives.
pub struct Aligned<'py, T: Element, D: Dimension>(PyReadonlyArray<'py, T, D>);

pub type Aligned1<'py, T> = Aligned<'py, T, Ix1>;
pub type Aligned2<'py, T> = Aligned<'py, T, Ix2>;

impl<T: Element, D: Dimension> Aligned<'_, T, D> {
    pub fn as_array(&self) -> ArrayView<'_, T, D> {
        self.0.as_array()
    }
}

impl<'py, T: Element, D: Dimension> FromPyObject<'_, 'py> for Aligned<'py, T, D> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let mut array = object.cast::<PyArray<T, D>>()?.to_owned();
        // NumPy calls an empty array aligned wherever it lies.
        if !array.is_aligned() || array.is_empty() {
            array = array.call_method0("copy")?.cast_into()?;
        }
        Ok(Self(array.try_readonly()?))
    }
}
