"""Looking inside a report without a browser."""

import base64
import gzip
import json
import re


def data_of(page):
    """What the charts are drawn from."""
    return json.loads(gzip.decompress(base64.b64decode(re.search('id="data">([^<]*)<', page)[1])))
