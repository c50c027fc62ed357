"""Photos and names as people have them."""

import io
import unicodedata

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from edge_fewshot.errors import InputError
from edge_fewshot.labels import clean_label, label_key
from edge_fewshot.photos import Upload, expand, read_photo
from support import MUG, cli, enormous_png, lines, product_photo

BGR = product_photo(MUG, 5)[:, :360]
RGB = Image.fromarray(BGR[..., ::-1])


def encoded(image, kind, **options):
    out = io.BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(out, quality=90)
    else:
        image.save(out, kind, **options)
    return out.getvalue()


def read(data):
    return read_photo(Upload("it", data), 320)


def error(first, second):
    return np.abs(first.astype(float) - second).mean()


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *((kind, "RGB") for kind in ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP")),
        ("JPEG", "CMYK"),
        ("PNG", "RGBA"),
        ("PNG", "P"),
    ],
)
def test_formats_give_the_same_picture(kind, mode):
    image = RGB.quantize() if mode == "P" else RGB.convert(mode)
    photo = read(encoded(image, kind))
    assert error(photo.pixels, BGR) < 4
    assert photo.alpha is None


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bit_grey_is_not_clipped(kind):
    grey = np.asarray(RGB.convert("L"))
    assert (
        error(
            read(encoded(Image.fromarray(grey.astype(np.uint16) * 257), kind)).pixels,
            grey[..., None],
        )
        < 1
    )


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotations(kind, orientation):
    undo = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = RGB.transpose(undo[orientation]) if orientation > 1 else RGB
    assert error(read(encoded(stored, kind, exif=exif)).pixels, BGR) < 4


def test_a_real_cameras_rotations(data):
    upright, *others = (read_photo(path, 320).pixels for path in sorted((data / "exif").iterdir()))
    assert len(others) == 7
    assert all(error(other, upright) < 6 for other in others)


def test_a_broken_colour_profile_is_ignored():
    wrong_kind = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()
    for profile in (b"junk", wrong_kind):
        assert error(read(encoded(RGB, "PNG", icc_profile=profile)).pixels, BGR) == 0


def test_what_transparency_hides_does_not_count(recognizer):
    alpha = np.zeros(BGR.shape[:2], np.uint8)
    alpha[60:330, 40:320] = 255
    answers = []
    for hidden in (0, 255):
        rgba = np.dstack(
            [np.where(alpha[..., None], BGR[..., ::-1], hidden).astype(np.uint8), alpha]
        )
        answers += recognizer.classify(Upload("it", encoded(Image.fromarray(rgba), "PNG")))
    assert answers[0] == answers[1]
    assert answers[0].nearest == MUG


def test_fifty_megapixels_with_a_box_in_its_own_pixels(recognizer):
    (match,) = recognizer.classify(Upload("it", encoded(RGB.resize((6880, 7264)), "JPEG")))
    assert match.label == MUG
    assert match.box == pytest.approx((0, 192, 6880, 6880), abs=20)


def test_bad_files_are_named_and_the_rest_go_on(shop, tmp_path):
    good, folder = encoded(RGB, "JPEG"), tmp_path / "Fotos für 店"
    bad = {
        "empty.jpg": (b"", "is empty"),
        "cut.jpg": (good[: len(good) // 2], "cut short"),
        "huge.png": (enormous_png(), "megapixels"),
        "text.png": (b"hello", "not a photo"),
    }
    clutter = dict.fromkeys((".DS_Store", "._Mug.JPG", "Thumbs.db"), b"\0\5\26\7")
    folder.mkdir()
    for name, content in {
        "Mug.JPG": good,
        **clutter,
        **{n: c for n, (c, _) in bad.items()},
    }.items():
        (folder / name).write_bytes(content)
    found = lines(cli("classify", "--json", "--store", shop, folder, tmp_path / "gone.jpg", code=1))
    by_name = {line["path"].rpartition("/")[2]: line for line in found}
    assert by_name.pop("Mug.JPG")["matches"][0]["label"] == MUG
    assert "No such file" in by_name.pop("gone.jpg")["error"]
    assert by_name.keys() == bad.keys()
    for name, (_, cause) in bad.items():
        assert by_name[name]["matches"] == []
        assert name in by_name[name]["error"]
        assert cause in by_name[name]["error"]
    done = cli("enrol", "again", folder, "--store", shop, code=1)
    assert "1 new snap" in done.stdout
    assert done.stderr.count("Skipped") == len(bad)


def test_a_folder_that_links_to_itself(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    assert expand([tmp_path]) == [tmp_path / "a.jpg"]


@given(
    st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF"]),
    st.integers(0, 600),
    st.binary(min_size=1, max_size=8),
)
def test_damage_gives_a_picture_or_a_clear_error(kind, place, junk):
    data = bytearray(encoded(RGB.resize((40, 40)), kind))
    data[place : place + len(junk)] = junk
    try:
        assert read(bytes(data)).pixels.shape[2] == 3
    except InputError as refusal:
        assert str(refusal).startswith("it ")


@given(
    st.text(
        st.characters(categories=["L", "N", "P", "So"], max_codepoint=0x2FFF),
        min_size=1,
        max_size=20,
    )
)
def test_spacing_and_unicode_form_make_no_other_class(label):
    assert label_key(f" \ufeff{unicodedata.normalize('NFD', label)}\t") == label_key(label)
    assert clean_label(clean_label(label)) == clean_label(label)


@pytest.mark.parametrize(
    "same", [("Café", "CAFE\u0301 "), ("straße", "STRASSE"), ("Ｍｕｇ", "mug"), ("ЧАЙ", "чай")]
)
def test_case_makes_no_other_class(same):
    assert label_key(same[0]) == label_key(same[1])


@pytest.mark.parametrize("label", ["", " \u200b", "a\0b", "\x1b[2J", "x" * 121, "caf\udce9"])
def test_unusable_names(label):
    with pytest.raises(InputError):
        clean_label(label)
