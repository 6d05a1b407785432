"""Building an XMP packet from the authorship and description properties of another."""

import re
from contextlib import suppress
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "cc": "http://creativecommons.org/ns#",
    "plus": "http://ns.useplus.org/ldf/xmp/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
}
PREFIXES = {uri: prefix for prefix, uri in NAMESPACES.items()} | {
    "http://www.w3.org/XML/1998/namespace": "xml"
}
ALLOWED_PROPERTIES = re.compile(
    r"dc:(creator|contributor|publisher|rights|title|description|subject)"
    r"|photoshop:(AuthorsPosition|CaptionWriter|Credit|Headline|Source|DateCreated)"
    r"|tiff:(Artist|Copyright|ImageDescription)"
    r"|Iptc4xmpCore:(CreatorContactInfo|AltTextAccessibility|ExtDescrAccessibility)"
    r"|xmp:CreateDate|(xmpRights|cc|plus):.+"
)
ARRAY_TYPES = {
    "dc:creator": "rdf:Seq",
    "dc:subject": "rdf:Bag",
    **dict.fromkeys(("dc:title", "dc:rights", "dc:description"), "rdf:Alt"),
}
PACKET = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>{}<?xpacket end="w"?>'
INVALID_XML_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def build_xmp(packet: bytes, defaults: dict[str, list[str]]) -> bytes:
    """Return the allowed properties of `packet` and the `defaults` that it lacks, if any."""
    root = Element("x:xmpmeta", {f"xmlns:{prefix}": uri for prefix, uri in NAMESPACES.items()})
    output = SubElement(SubElement(root, "rdf:RDF"), "rdf:Description", {"rdf:about": ""})
    with suppress(ElementTree.ParseError, ValueError, LookupError, RecursionError):
        document = Element("document")
        document.append(ElementTree.fromstring(packet.strip(b"\0 \r\n")))
        for description in document.iterfind(".//rdf:RDF/rdf:Description", NAMESPACES):
            for name, value in description.items():
                if ALLOWED_PROPERTIES.fullmatch(_get_prefixed_name(name)):
                    SubElement(output, _get_prefixed_name(name)).text = value
            for element in description:
                if ALLOWED_PROPERTIES.fullmatch(_get_prefixed_name(element.tag)):
                    _copy_element(element, output)
    present_names = {element.tag for element in output}
    for name, values in defaults.items():
        if name not in present_names:
            _add_property(output, name, [INVALID_XML_CHARACTERS.sub("", x) for x in values])
    return PACKET.format(ElementTree.tostring(root, "unicode")).encode() if len(output) else b""


def _get_prefixed_name(name: str) -> str:
    """Convert `{uri}local` to `prefix:local`. An unlisted namespace gives an empty string."""
    uri, _, local_name = name.removeprefix("{").partition("}")
    return f"{PREFIXES[uri]}:{local_name}" if uri in PREFIXES else ""


def _copy_element(element: Element, parent: Element) -> None:
    """Copy recursively, without unlisted namespaces. GPS properties are in the EXIF namespace."""
    if name := _get_prefixed_name(element.tag):
        attributes = {_get_prefixed_name(key): value for key, value in element.items()}
        attributes.pop("", None)
        copy = SubElement(parent, name, attributes)
        copy.text = element.text
        for child in element:
            _copy_element(child, copy)


def _add_property(parent: Element, name: str, values: list[str]) -> None:
    element = SubElement(parent, name)
    if name not in ARRAY_TYPES:
        element.text = values[0]
        return
    array = SubElement(element, ARRAY_TYPES[name])
    attributes = {"xml:lang": "x-default"} if array.tag == "rdf:Alt" else {}
    for value in values:
        SubElement(array, "rdf:li", attributes).text = value
