"""Between SigMF's datatypes, such as ``ci16_le``, and the NumPy type of I or Q alone."""

import re

import numpy as np
import sigmf
from sigmf.sigmffile import dtype_info
from sigmf.utils import get_data_type_str

# dtype_info makes something of almost any text, so the specification's own pattern goes first.
_DATATYPE = sigmf.schema.get_schema()["properties"]["global"]["properties"][sigmf.DATATYPE_KEY]["pattern"]


def is_complex(datatype: str) -> bool:
    return bool(re.fullmatch(_DATATYPE, datatype)) and dtype_info(datatype)["is_complex"]


def component_dtype(datatype: str) -> np.dtype:
    return dtype_info(datatype)["component_dtype"]


def complex_datatype(component: np.dtype) -> str:
    return "c" + get_data_type_str(np.empty(0, component)).removeprefix("r")
