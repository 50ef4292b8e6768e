"""The order of a search's work. tests/rmot_cli/test_archive.py has whole searches."""

from itertools import count, islice

from schemas.errors import RmotError
from stages.common.threads import in_threads
from stages.search import sentences
from stages.search.sentences import _hits, _Judged, _reviewed


class Named(str):
    folder = property(str)


def judged(video, best, unverified=()):
    return _Judged(Named(video), "", [], best, None, None, None, 1, set(unverified))


def test_only_a_possible_hit_is_reviewed(monkeypatch):
    asked, true = [], {"a": {}, "b": {1: 3.5}, "d": {1: 0.5}}

    def review(sentence, video, top, optimistic):
        asked.append(video)
        return judged(video, true[video])

    monkeypatch.setattr(sentences, "_judge", review)
    videos = [("a", {1: 5}, [1]), ("b", {1: 4}, [1]), ("c", {1: 3}, []), ("d", {1: 2}, [1])]
    hits = _reviewed(None, [hit for video in videos for hit in _hits(judged(*video))], 2)
    assert [(hit.judged.video, hit.logit) for hit in hits] == [("b", 3.5), ("c", 3)]
    assert asked == ["a", "b"]


def test_only_so_many_videos_get_a_closer_look_and_that_is_said(monkeypatch, messages):
    monkeypatch.setattr(sentences, "_judge", lambda _, video, *__, **___: judged(video, {1: 2}))
    hopes = [hit for n in range(60) for hit in _hits(judged(str(n), {1: 5}, [1]))]
    asked = sentences.SearchQuery("someone falling", None)
    assert len(_reviewed(asked, hopes, 0)) == 60 and not messages.text
    assert len(_reviewed(asked, hopes, 200)) == 40
    assert len(_reviewed(asked, hopes, 50)) == 20 and "--top 0" in messages.text


def test_a_video_that_cannot_be_reviewed_is_left_out(monkeypatch, caplog):
    lost, sound = "lost", "sound"

    def review(sentence, video, top, optimistic):
        if video == lost:
            raise RmotError("Its views are damaged.")
        return judged(video, {1: 2})

    monkeypatch.setattr(sentences, "_judge", review)
    hopes = [hit for video in (lost, sound) for hit in _hits(judged(video, {1: 5}, [1]))]
    for top in (0, 1):
        assert [(hit.judged.video, hit.logit) for hit in _reviewed("", hopes, top)] == [(sound, 2)]
    assert "lost is left out" in caplog.text


def test_threads_keep_the_order_and_stop_with_the_caller():
    taken = count()
    assert list(islice(in_threads(abs, taken), 10)) == list(range(10))
    assert next(taken) < 15
