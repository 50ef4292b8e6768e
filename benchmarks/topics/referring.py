"""The default referrer on Refer-KITTI's test videos."""

from benchmarks.refer_kitti import referring_rows

ROWS = referring_rows()
