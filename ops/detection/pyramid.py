"""Regions of interest on their way between the levels of a feature pyramid."""

from itertools import zip_longest

import numpy as np

from lite.core import Array, LoDTensor, Op, dtypes, fields, register

from .batches import image_count, image_of_each_row, lod_of, rows_per_image
from .boxes import areas, expect_boxes, expect_coordinates
from .suppression import best_first

# Keeps the logarithm of an empty region finite.
_LEVEL_EPSILON = 1e-6


def _tally(owners: Array, images: int) -> Array:
    return np.bincount(owners, minlength=images).astype(np.int32)


@register("collect_fpn_proposals")
class CollectFpnProposals(Op):
    """The best regions of all levels and all images, by image and then best first."""

    rois = fields.input_list("MultiLevelRois")
    scores = fields.input_list("MultiLevelScores")
    level_counts = fields.input_list("MultiLevelRoIsNum", required=False)
    out = fields.output("FpnRois")
    counts = fields.optional_output("RoisNum")
    most_rois = fields.integer(name="post_nms_topN", low=0)
    has_dynamic_shape = True

    def check_shape(self) -> None:
        if len(self.scores) != len(self.rois) or len(self.level_counts) not in (0, len(self.rois)):
            raise self.model_error("each input must have one variable for each level")
        expect_coordinates(self, *self.rois, *self.scores)
        for rois, scores in zip(self.rois, self.scores):
            expect_boxes(self, rois, 2)
            self.expect_size(scores, rois.shape[0])
        self.levels = list(zip_longest(self.rois, self.level_counts))
        found = [image_count(self, *level) for level in self.levels]
        if len(set(found)) > 1:
            raise self.error(f"the levels must have the same number of images, but have {found}")
        self.images = found[0]

    def infer_shape_impl(self) -> None:
        self.out.describe((min(self.most_rois, sum(rois.shape[0] for rois in self.rois)), 4), self.rois[0].dtype)
        if self.counts is not None:
            self.counts.describe((self.images,), dtypes.INT32)

    def reference(self) -> None:
        owners = np.concatenate([image_of_each_row(rows_per_image(self, *level)) for level in self.levels])
        best = best_first(np.concatenate([scores.array.ravel() for scores in self.scores]), self.most_rois)
        best = best[np.argsort(owners[best], kind="stable")]
        tally = _tally(owners[best], self.images)
        self.out.assign(LoDTensor.of(np.concatenate([rois.array for rois in self.rois])[best], lod_of(tally.tolist())))
        if self.counts is not None:
            self.counts.store(tally)


@register("distribute_fpn_proposals")
class DistributeFpnProposals(Op):
    """Sends each region to the level that suits its size. RestoreIndex finds it in the levels' concatenation."""

    rois = fields.input("FpnRois")
    counts = fields.optional_input("RoisNum")
    levels = fields.output_list("MultiFpnRois")
    restore_index = fields.output("RestoreIndex")
    level_counts = fields.output_list("MultiLevelRoIsNum", required=False)
    min_level = fields.integer()
    max_level = fields.integer()
    refer_level = fields.integer()
    refer_scale = fields.integer(low=1)
    pixel_offset = fields.flag(True)
    has_dynamic_shape = True

    def check_shape(self) -> None:
        count = self.max_level - self.min_level + 1
        if len(self.levels) != count or len(self.level_counts) not in (0, count):
            raise self.model_error(f"levels {self.min_level} to {self.max_level} must each have one output variable")
        expect_coordinates(self, self.rois)
        expect_boxes(self, self.rois, 2)

    def infer_shape_impl(self) -> None:
        for level in self.levels:
            level.describe(self.rois.shape, self.rois.dtype)
        self.restore_index.describe((self.rois.shape[0], 1), dtypes.INT32)
        self.images = image_count(self, self.rois, self.counts)
        for counts in self.level_counts:
            counts.describe((self.images,), dtypes.INT32)

    def reference(self) -> None:
        rois, owners = self.rois.array, image_of_each_row(rows_per_image(self, self.rois, self.counts))
        scales = np.sqrt(areas(rois, self.pixel_offset)) / self.refer_scale
        wanted = np.floor(np.log2(scales + _LEVEL_EPSILON) + self.refer_level)
        targets = np.fmin(np.fmax(wanted - self.min_level, 0), len(self.levels) - 1)
        for index, level in enumerate(self.levels):
            tally = _tally(owners[targets == index], self.images)
            level.assign(LoDTensor.of(rois[targets == index], lod_of(tally.tolist())))
            if self.level_counts:
                self.level_counts[index].store(tally)
        self.restore_index.store(np.argsort(np.argsort(targets, kind="stable"))[:, None])
