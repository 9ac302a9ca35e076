"""Reading and pointing at the game on a page."""

import base64
import io

import numpy as np
from PIL import Image


def screen(page):
    """Return the pixels of the game's canvas."""
    address = page.locator("canvas").evaluate("canvas => canvas.toDataURL()")
    content = base64.b64decode(address.partition(",")[2])
    return np.array(Image.open(io.BytesIO(content)).convert("RGB")).astype(int)


def place(page, backdrop, x, y):
    """Return where on the page a point of a picture is, while that is not zoomed."""
    box = page.locator("canvas").bounding_box()
    scale = box["width"] / backdrop.width
    return box["x"] + float(x) * scale, box["y"] + float(y) * scale


def seek(page, frame):
    page.get_by_label("Seek").fill(str(frame))
    page.wait_for_selector(f'canvas[data-frame="{frame}"]')
