"""Network files, one format a module, read and merged into one `Site`."""

from feint.files.networks.merging import Imported
from feint.files.networks.reading import read_site
from feint.files.networks.site_writer import write_site

__all__ = ["Imported", "read_site", "write_site"]
