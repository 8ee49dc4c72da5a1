from concurrent.futures import ThreadPoolExecutor

import pytest

from matching.engine.matchers.fused.dental_parameters import DENTAL_PARAMETERS
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.fused.index_segments import CorruptIndexError
from matching.engine.matchers.fused.shortlist import build_shortlist
from matching.engine.types.enums import Modality


def list_keys(gallery, index, key, scope=None):
    subjects = {scope_key: str(scope_key) for scope_key in scope or gallery.records}
    entries = build_shortlist(gallery.records[key].feature_maps, index, subjects, 100, DENTAL_PARAMETERS)
    return [entry.key for entry in entries]


def test_one_subject_cannot_fill_shortlist(gallery):
    subjects = {key: "large" if key else "small" for key in gallery.records}
    entries = build_shortlist(gallery.records[9].feature_maps, gallery.index, subjects, 100, DENTAL_PARAMETERS)
    assert (
        sum(subjects[entry.key] == "large" for entry in entries) == DENTAL_PARAMETERS.shortlist.max_records_per_subject
    )


def test_scope_is_applied_before_shortlist_is_truncated(gallery):
    assert list_keys(gallery, gallery.index, 3)[0] == 3
    assert sorted(list_keys(gallery, gallery.index, 3, scope={8, 9})) == [8, 9]


def test_removed_record_is_absent_from_saved_index(gallery, tmp_path):
    index = gallery.build_index()
    index.save(tmp_path / "before")
    index.remove_keys(range(3, 7))
    index.save(tmp_path / "after")
    loaded = DescriptorIndex.load(Modality.DENTAL, tmp_path / "after")
    assert set(loaded.keys) == gallery.records.keys() - set(range(3, 7))
    assert set(list_keys(gallery, loaded, 3)) <= set(loaded.keys)
    assert (tmp_path / "after").stat().st_size < (tmp_path / "before").stat().st_size
    loaded.add_template(3, gallery.records[3])
    assert [list_keys(gallery, loaded, key)[0] for key in (3, 7)] == [3, 7]


def test_record_without_feature_maps_keeps_its_key(tmp_path):
    index = DescriptorIndex(Modality.DENTAL)
    index.add_feature_maps(7, ())
    index.save(tmp_path / "index")
    assert set(DescriptorIndex.load(Modality.DENTAL, tmp_path / "index").keys) == {7}


@pytest.mark.parametrize(
    "corrupt",
    [lambda data: data[: len(data) // 2], lambda data: data[:9000] + bytes(99) + data[9099:], lambda data: b""],
)
def test_corrupt_file_is_rejected(gallery, tmp_path, corrupt):
    gallery.index.save(path := tmp_path / "index")
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(CorruptIndexError):
        DescriptorIndex.load(Modality.DENTAL, path)


def test_search_is_correct_during_concurrent_updates(gallery):
    index = gallery.build_index()

    def add_and_remove_records():
        for key in range(1000, 1010):
            index.add_template(key, gallery.records[0])
            index.remove_keys([key])

    with ThreadPoolExecutor(3) as pool:
        writer = pool.submit(add_and_remove_records)
        assert list(pool.map(lambda key: list_keys(gallery, index, key)[0], range(6))) == list(range(6))
        writer.result()
