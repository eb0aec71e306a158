//! The few messages and fields of ONNX's schema that a model needs, under that schema's field numbers.

use prost::Message;

/// Element types.
pub const INT64: i32 = 7;
pub const STRING: i32 = 8;
pub const BOOL: i32 = 9;
pub const DOUBLE: i32 = 11;

#[derive(Message)]
pub struct ModelProto {
    #[prost(int64, tag = 1)]
    pub ir_version: i64,
    #[prost(string, tag = 2)]
    pub producer_name: String,
    #[prost(string, tag = 3)]
    pub producer_version: String,
    #[prost(string, tag = 6)]
    pub doc_string: String,
    #[prost(message, required, tag = 7)]
    pub graph: Graph,
    #[prost(message, repeated, tag = 8)]
    pub opset_import: Vec<OperatorSet>,
}

#[derive(Message)]
pub struct OperatorSet {
    #[prost(string, required, tag = 1)]
    pub domain: String,
    #[prost(int64, tag = 2)]
    pub version: i64,
}

#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = 1)]
    pub node: Vec<NodeProto>,
    #[prost(string, tag = 2)]
    pub name: String,
    #[prost(message, repeated, tag = 5)]
    pub initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = 11)]
    pub input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = 12)]
    pub output: Vec<ValueInfo>,
}

#[derive(Message)]
pub struct NodeProto {
    #[prost(string, repeated, tag = 1)]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = 2)]
    pub output: Vec<String>,
    #[prost(string, tag = 4)]
    pub op_type: String,
    #[prost(message, repeated, tag = 5)]
    pub attribute: Vec<Attribute>,
    #[prost(string, tag = 7)]
    pub domain: String,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(int64, optional, tag = 3)]
    whole: Option<i64>,
    #[prost(message, optional, tag = 5)]
    tensor: Option<Tensor>,
    #[prost(string, repeated, tag = 9)]
    strings: Vec<String>,
    #[prost(int32, tag = 20)]
    kind: i32,
}

impl Attribute {
    pub fn integer(name: &str, value: impl Into<i64>) -> Self {
        Self { name: name.to_owned(), whole: Some(value.into()), kind: 2, ..Self::default() }
    }

    pub fn tensor(name: &str, value: Tensor) -> Self {
        Self { name: name.to_owned(), tensor: Some(value), kind: 4, ..Self::default() }
    }

    pub fn strings(name: &str, strings: Vec<String>) -> Self {
        Self { name: name.to_owned(), strings, kind: 8, ..Self::default() }
    }
}

/// Always of one dimension here.
#[derive(Message)]
pub struct Tensor {
    #[prost(int64, repeated, tag = 1)]
    dims: Vec<i64>,
    #[prost(int32, tag = 2)]
    pub data_type: i32,
    #[prost(int32, repeated, tag = 5)]
    int32_data: Vec<i32>,
    #[prost(string, repeated, tag = 6)]
    string_data: Vec<String>,
    #[prost(int64, repeated, tag = 7)]
    int64_data: Vec<i64>,
    #[prost(string, tag = 8)]
    pub name: String,
    #[prost(double, repeated, tag = 10)]
    double_data: Vec<f64>,
}

impl Tensor {
    fn new(data_type: i32, length: usize) -> Self {
        Self { dims: vec![length as i64], data_type, ..Self::default() }
    }

    pub fn doubles(values: &[f64]) -> Self {
        Self { double_data: values.to_vec(), ..Self::new(DOUBLE, values.len()) }
    }

    pub fn integers(values: &[i64]) -> Self {
        Self { int64_data: values.to_vec(), ..Self::new(INT64, values.len()) }
    }

    pub fn strings(values: &[String]) -> Self {
        Self { string_data: values.to_vec(), ..Self::new(STRING, values.len()) }
    }

    pub fn booleans(values: &[bool]) -> Self {
        Self { int32_data: values.iter().map(|&value| value.into()).collect(), ..Self::new(BOOL, values.len()) }
    }
}

#[derive(Message)]
pub struct ValueInfo {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(message, required, tag = 2)]
    kind: TypeProto,
    #[prost(string, tag = 3)]
    doc_string: String,
}

impl ValueInfo {
    /// One value for each row.
    pub fn column(name: &str, elem_type: i32, about: &str) -> Self {
        let shape = TensorShapeProto { dim: vec![Dimension { dim_param: "rows".to_owned() }] };
        let kind = TypeProto { tensor_type: TensorType { elem_type, shape } };
        Self { name: name.to_owned(), kind, doc_string: about.to_owned() }
    }
}

#[derive(Message)]
struct TypeProto {
    #[prost(message, required, tag = 1)]
    tensor_type: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = 1)]
    elem_type: i32,
    #[prost(message, required, tag = 2)]
    shape: TensorShapeProto,
}

#[derive(Message)]
struct TensorShapeProto {
    #[prost(message, repeated, tag = 1)]
    dim: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(string, tag = 2)]
    dim_param: String,
}
