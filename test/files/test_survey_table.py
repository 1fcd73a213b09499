import pytest

from avf_ros.files.survey_table import read_survey_table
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
