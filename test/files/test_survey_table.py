import pytest

from avf_ros.files.survey_positions import row_patches
from avf_ros.files.survey_table import check_files, read_survey_table
from avf_ros.sensing.refusal import Refusal

CLEAN = "latitude,longitude,image,label\n-33.5,115.25,a/1.jpg,récif\n-33.6,115.5,a/2.jpg,récif\n"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "survey.csv").write_bytes(text.encode(encoding))
    rows = read_survey_table(tmp_path / "survey.csv").rows
    return [(row.latitude, row.longitude, row.image, row.label) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace("3.", "3,").replace("5.", "5,"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("2.jpg,récif", "2.jpg,Récif"),
        CLEAN.replace("latitude,longitude,image,label", '"Lat", LONGITUDE ,Image,Class,notes'),
        CLEAN.replace("latitude,longitude", "Latitude (deg),Longitude [°]"),
        "Dive 4, image labels\n,,,\n" + CLEAN + ",,,\n\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == [
        (-33.5, 115.25, tmp_path / "a/1.jpg", "récif"),
        (-33.6, 115.5, tmp_path / "a/2.jpg", "récif"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("image,label\n", "no rows"),
        ("image,label,class\na,b,c\n", "two columns"),
        ("latitude,image\n1,a\n", "both latitude and longitude"),
        (CLEAN.replace("-33.6", "33°36'S"), "line 3: latitude"),
        (CLEAN.replace("latitude,longitude", "longitude,latitude"), "line 2.*swap"),
        (CLEAN.replace("115.5", "115,5"), "line 3: more cells"),
        (CLEAN.replace("a/1", '"a/1'), "quotes"),
    ],
)
def test_a_table_in_doubt_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(Refusal, match=cause):
        read(tmp_path, text)


def test_another_encoding_is_refused_with_its_cure(tmp_path):
    with pytest.raises(Refusal, match="CSV UTF-8"):
        read(tmp_path, CLEAN, "cp1252")


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    "written",
    [r"C:\Users\Zoë\Survey\Été\IMG_1.JPG", r"\\ship\data\Été\IMG_1.JPG", r".\été\img_1.jpg"],
)
def test_a_path_from_another_computer_finds_its_file(tmp_path, written):
    touch(tmp_path, "Été/IMG_1.JPG", "IMG_1.JPG")
    assert read(tmp_path, f"image\n{written}\n")[0][2] == tmp_path / "Été/IMG_1.JPG"


def test_two_paths_never_become_one_file(tmp_path):
    touch(tmp_path, "1.jpg")
    with pytest.raises(Refusal, match=r"line 3.*could be"):
        read(tmp_path, "image\nC:\\dive1\\1.jpg\nC:\\dive2\\1.jpg\n")


def test_every_row_with_a_missing_file_is_named(tmp_path):
    touch(tmp_path, "a.jpg")
    read(tmp_path, "image\n" + "".join(f"{name}.jpg\n" for name in "abacde"))
    with pytest.raises(Refusal, match=r"lines 3, 5-7: no such image file.*b\.jpg"):
        check_files(read_survey_table(tmp_path / "survey.csv"), ["image"])


def test_rows_off_the_grid_and_swapped_rows_are_named(tmp_path, raster, bundle, caplog):
    def patches(*rows):
        read(tmp_path, "\n".join(["x,y,label", *rows]))
        table = read_survey_table(tmp_path / "survey.csv")
        return row_patches(table, raster, bundle.manifest.bathymetry)

    assert patches("585500,5228500", "1,2", ",,sand").usable.tolist() == [True, False, False]
    assert "line 3: off the raster" in caplog.text and "line 4: no position" in caplog.text
    with pytest.raises(Refusal, match=r"line 3: .*swapped"):
        patches("585500,5228500", "5228500,585500")


def test_a_folder_for_each_class_is_a_survey(tmp_path):
    names = ["kelp/dive 1/a.JPG", "kelp/dive 1/a.wav", "kelp/b.jpg", "kelp/b.png", "sand/c.flac"]
    touch(tmp_path, *names, "sand/._c.flac", "sand/Thumbs.db", "__MACOSX/sand/c.flac", "notes.txt")
    rows = read_survey_table(tmp_path).rows
    assert [
        (r.label, r.group, r.image and r.image.name, r.audio and r.audio.name) for r in rows
    ] == [
        ("kelp", "", "b.jpg", None),
        ("kelp", "", "b.png", None),
        ("kelp", "dive 1", "a.JPG", "a.wav"),
        ("sand", "", None, "c.flac"),
    ]
