"""The public tmQM release, downloaded once and cached.

Balcells and Skjelstad, J. Chem. Inf. Model. 2020, 60, 6135; github.com/uiocompcat/tmQM, MIT licence.
"""

from collections.abc import Callable
from functools import partial
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import platformdirs

from pathboost.exceptions import InputError
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.reading import read_dataset

COMMIT = "bb1bc1c9f145a8ad2d35ce98ee5478fd01c5c48e"
URL = f"https://raw.githubusercontent.com/uiocompcat/tmQM/{COMMIT}/tmQM/"
FILES = ("tmQM_X1.xyz.gz", "tmQM_X2.xyz.gz", "tmQM_X3.xyz.gz", "tmQM_y.csv")
_TIMEOUT_SECONDS = 20

type ProgressCallback = Callable[[float, str], object]


def load_tmqm(
    progress: ProgressCallback | None = None, *, url: str = URL, cache_directory: Path | None = None
) -> Dataset:
    """Load the tmQM complexes, downloading the files that are not cached.

    Parameters
    ----------
    progress : callable, optional
        Called with the completed fraction and a message. Returning True cancels the download.
    url : str, optional
        The base URL of the release's files. Set it to use a mirror.
    cache_directory : Path, optional
        The directory for the downloaded files. The default is under the user's cache directory.

    Returns
    -------
    Dataset
        The complexes with their geometries, and their DFT properties in `table`.

    Raises
    ------
    InputError
        If a file is not cached and its download fails. The message explains how to fetch it manually.

    Examples
    --------
    The first call needs a network connection.

    >>> from pathboost.molecules.tmqm import load_tmqm
    >>> data = load_tmqm().with_target("HL_Gap")  # doctest: +SKIP
    """
    import pooch

    directory = Path(cache_directory or platformdirs.user_cache_path("pathboost") / "tmqm" / COMMIT[:7])
    report_progress = progress or (lambda fraction, message: None)
    for file_index, name in enumerate(FILES):
        downloader = partial(_download_file, file_index=file_index, report_progress=report_progress)
        try:
            # The commit in the URL pins the content, so no hash is given. Pooch caches only complete files.
            pooch.retrieve(f"{url.rstrip('/')}/{name}", None, name, directory, downloader=downloader)
        except (OSError, HTTPException) as error:
            raise InputError(
                f"tmQM could not be downloaded ({getattr(error, 'reason', error)}). Check the connection "
                f"and try again; finished files are kept. Or fetch {', '.join(FILES)} from {url} "
                f"on another computer, and upload them or put them in {directory}."
            ) from error
    report_progress(0.8, "Reading the complexes")
    data = read_dataset(*(directory / name for name in FILES))
    report_progress(1.0, f"Read {len(data):,} complexes")
    return data


def _download_file(
    url: str, output_path: str, _pooch: object, *, file_index: int, report_progress: ProgressCallback
) -> None:
    """Download `FILES[file_index]`, as a pooch downloader. All downloads span progress 0 to 0.8."""
    with urlopen(url, timeout=_TIMEOUT_SECONDS) as response, Path(output_path).open("wb") as file:
        # A captive portal's login page must not be cached as the data file.
        if response.headers.get_content_type() == "text/html":
            raise OSError("the server returned an HTML page instead of the file")
        total_bytes = response.length
        while block := response.read(1 << 20):
            file.write(block)
            completed_files = file_index + (file.tell() / total_bytes if total_bytes else 0)
            if (
                report_progress(0.8 * completed_files / len(FILES), f"Downloading {FILES[file_index]}")
                is True
            ):
                raise InputError("The download was stopped. Finished files are kept for the next time.")
        if response.length:
            raise OSError("the connection closed before the end of the file")
