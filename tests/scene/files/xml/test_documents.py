import pytest

from mjkin.errors import SceneError
from mjkin.scene.files import load_model
from tests.scene.files.samples import load, pendulum, write

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
TEXTS = {
    "urdf": pendulum().replace('"arm"', '"épaule 1"'),
    "mjcf": """<mujoco>\n<worldbody>\n<body name="épaule 1"><joint/><geom size=".1" mass="2"/>
        </body></worldbody></mujoco>""",
}
SAVED_AS = {
    "byte-order mark": lambda text: (DECLARATION + text).encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "UTF-16 that says UTF-8": lambda text: (DECLARATION + text).encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "UTF-8 that says UTF-16": lambda text: DECLARATION.replace("8", "16") + text,
    "Windows-1252": lambda text: (DECLARATION + text).encode("cp1252"),
    "as declared": lambda text: (DECLARATION.replace("UTF-8", "cp850") + text).encode("cp850"),
    "comment first": lambda text: f"\n  <!-- ---- <robot> & co ---- -->\n{DECLARATION}{text}",
    "unused entity": lambda text: f'<!DOCTYPE r [<!ENTITY a "b">]>{text}',
    "text before the root": lambda text: f"exported today\n<meta/>{text}",
    "stray characters": lambda text: text.replace("\n", "\nR & D\x0c &nbsp; ]]> <! x >", 1),
    "end tag twice": lambda text: text + text[text.rindex("</") :],
    "space before a name": lambda text: text.replace("<joint", "< joint"),
    "document type": lambda text: f"<!DOCTYPE robot>\n{text}",
    "no space between attributes": lambda text: text.replace('" mass', '"mass').replace(
        '" upper', '"upper'
    ),
}


@pytest.mark.parametrize("kind", TEXTS)
@pytest.mark.parametrize("form", SAVED_AS)
def test_however_it_was_saved(tmp_path, kind, form):
    model, repairs = load(tmp_path / "mon bras é/Modèle.XML", SAVED_AS[form](TEXTS[kind]))
    assert (model.body("épaule 1").mass[0], model.njnt, repairs) == (2, 1, "")


@pytest.mark.parametrize("kind", TEXTS)
def test_a_bare_ampersand_in_a_name(tmp_path, kind):
    model, _ = load(tmp_path / "r.txt", TEXTS[kind].replace("épaule 1", "R&D &amp; <x>"))
    assert model.body("R&D & <x>").mass[0] == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "<!-- a\r\nb -->\r\n<robot>\r\n<link>\r\n</robot>",
            ", line 5: .*<link> of line 4 is open",
        ),
        ("<mujoco>\n<worldbody>\n", ", line 3: .*cut short"),
        ("<mujoco>\n<!-- never closed\n</mujoco>", ", line 2: "),
        ("<robot>\n<link name=a/></robot>", ", line 2: .*name=a"),
        (" \n", " is empty"),
        (b"PK\x03\x04\xff\x81", ", line 1: This is not XML"),
        ('<sdf version="1.7"/>', ", line 1: .*SDFormat"),
        ('<!DOCTYPE r [<!ENTITY a "b">]><robot name="&a;"/>', ", line 1: XML entities"),
        ("<mujoco>" + "<body>" * 5000, ", line 1: .*nested deeper"),
    ],
    ids=range(9),
)
def test_a_malformed_file_is_named_with_its_line(tmp_path, content, message):
    with pytest.raises(SceneError, match=f"r.xml{message}"):
        load(tmp_path / "r.xml", content)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "r.urdf").open("wb") as stream:
        stream.truncate(2**32)
    with pytest.raises(SceneError, match="4096 MiB, and the limit is 64 MiB"):
        load_model(tmp_path / "r.urdf")


def test_a_wrong_path_offers_the_models_beside_it(tmp_path):
    write(tmp_path / "arm.urdf", pendulum())
    with pytest.raises(SceneError, match=r"does not exist.*'arm.urdf'"):
        load_model(tmp_path / "arm.xml")
    with pytest.raises(SceneError, match=r"is a folder.*'arm.urdf'"):
        load_model(tmp_path)


@pytest.mark.parametrize("path", [None, 3, "", "<mujoco/>", "x" * 5000, "a\0b"], ids=range(6))
def test_what_is_no_path(path):
    with pytest.raises(SceneError):
        load_model(path)


def test_elements_after_the_root_are_noted(tmp_path):
    model, repairs = load(tmp_path / "r.urdf", pendulum() + '<link name="late"/></robot>')
    assert model.nbody == 3
    assert "All from line 6 on is ignored" in repairs
