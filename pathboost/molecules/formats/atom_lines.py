"""A compiled parser for the usual XYZ atom line: an element symbol and three decimals without exponents.

With `numpy.loadtxt` or `str.split` in its place, reading a tmQM file takes about 1.5 times as long.
"""

import numpy as np

from pathboost.jit import kernel
from pathboost.molecules.elements import NUMBER_OF

_NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\n -.0"
# Indexed by a symbol's two bytes, the second 0 for a symbol of one letter.
_ATOMIC_NUMBER_TABLE = np.zeros((128, 128), np.uint8)
for _symbol, _number in NUMBER_OF.items():
    _ATOMIC_NUMBER_TABLE[tuple(_symbol.encode().ljust(2, b"\0"))] = _number


@kernel
def parse_plain_atoms(text: bytes, numbers: np.ndarray, coordinates: np.ndarray) -> bool:
    """Parse the ASCII `text` into `numbers`, uint8 (n_atoms,), and `coordinates`, float64 (n_atoms, 3).

    Return False unless `text` is exactly n_atoms lines of the usual form. Further columns are ignored.
    """
    offset = 0
    size = len(text)
    for atom in range(len(numbers)):
        while offset < size and text[offset] <= _SPACE:
            offset += 1
        if offset + 2 >= size:
            return False
        has_two_letters = text[offset + 1] > _SPACE
        numbers[atom] = _ATOMIC_NUMBER_TABLE[text[offset], text[offset + 1] if has_two_letters else 0]
        offset += 1 + has_two_letters
        if numbers[atom] == 0 or text[offset] > _SPACE:
            return False
        for axis in range(3):
            while offset < size and text[offset] <= _SPACE and text[offset] != _NEWLINE:
                offset += 1
            is_negative = offset < size and text[offset] == _MINUS
            offset += is_negative
            mantissa = 0
            digit_count = 0
            scale = 1.0
            is_fraction = False
            while offset < size and text[offset] > _SPACE:
                if text[offset] == _POINT and not is_fraction:
                    is_fraction = True
                elif _ZERO <= text[offset] <= _ZERO + 9 and digit_count < 18:
                    mantissa = 10 * mantissa + int(text[offset]) - _ZERO
                    digit_count = digit_count + 1
                    scale *= 10.0 if is_fraction else 1.0
                else:
                    return False
                offset += 1
            if digit_count == 0:
                return False
            coordinates[atom, axis] = (-mantissa if is_negative else mantissa) / scale
        while offset < size and text[offset] != _NEWLINE:
            offset += 1
    while offset < size and text[offset] <= _SPACE:
        offset += 1
    return offset == size
