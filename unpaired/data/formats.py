"""File formats by lowercase suffix: readable images, videos, and known formats with no decoder."""

JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif")
TIFF_SUFFIXES = (".tif", ".tiff")

PILLOW_FORMATS = {
    "BMP": (".bmp",),
    "DIB": (".dib",),
    "HEIF": (".heic", ".heif", ".hif"),
    "AVIF": (".avif", ".avifs"),  # libvips does not open image sequences
    "JPEG2000": (".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx"),
    "PSD": (".psd",),
    "PPM": (".ppm", ".pgm", ".pbm", ".pnm"),
    "QOI": (".qoi",),
    "PCX": (".pcx",),
    "DDS": (".dds",),
    "ICO": (".ico",),
    "SGI": (".sgi",),
    "SUN": (".ras",),
    "TGA": (".tga",),
}
"""Suffixes by Pillow plugin, for the formats that the libvips wheels have no decoder for."""

IMAGE_SUFFIXES = frozenset(
    {*JPEG_SUFFIXES, *TIFF_SUFFIXES, ".mpo", ".png", ".apng", ".webp", ".gif"}
).union(*PILLOW_FORMATS.values())

VIDEO_CONTAINERS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".3gp": "3gp",
    ".mkv": "matroska",
    ".webm": "webm",
    ".avi": "avi",
    ".flv": "flv",
    ".wmv": "asf",
    ".ogv": "ogg",
    **dict.fromkeys((".mpg", ".mpeg"), "mpeg"),
    **dict.fromkeys((".ts", ".mts", ".m2ts"), "mpegts"),
}
"""FFmpeg's container name by suffix. The output of a video has the suffix of its input."""

_UNSUPPORTED_SUFFIXES = {
    "camera raw": ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .kdc .mef .mos .mrw .nef .nrw .orf "
    ".pef .raf .raw .rw2 .rwl .sr2 .srf .srw .x3f",
    "JPEG XL": ".jxl",
    "JPEG XR": ".jxr .wdp",
    "PDF": ".pdf",
    "DjVu": ".djvu .djv",
    "vector graphics": ".svg .svgz .eps .ps .ai .wmf .emf",
    "floating-point HDR": ".exr .hdr .pfm",
    "layered document": ".psb .xcf .kra .ora",
    "DICOM": ".dcm .dicom",
    "NIfTI": ".nii",
    "FITS": ".fits .fit",
    "microscopy": ".svs .ndpi .mrxs .scn .czi .nd2 .lif",
    "MXF video": ".mxf",
}
UNSUPPORTED_FORMATS = {
    suffix: name for name, suffixes in _UNSUPPORTED_SUFFIXES.items() for suffix in suffixes.split()
}
"""The format's name by suffix, for messages such as "3 camera raw files"."""
