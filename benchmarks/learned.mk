# Trained referrers. `make shipped-referrer` trains the weights that `--model kitti` names.

LEARNED := $(WORK)/learned
SHIPPED_REFERRER := stages/refer/attributes/weights/kitti.safetensors
PERMATRACK := $(DATA)/boxes/kitti-permatrack
REFER_TRAIN := 0000 0001 0002 0003 0004 0006 0007 0008 0009 0010 0012 0014 0015 0016 0017 0018 0020

$(LEARNED)/permatrack/%/tracks.parquet: $(WORK)/kitti-permatrack/%/detections.parquet $(call stage,track)
	$(RMOT) track $< -o $@ && touch $@
$(LEARNED)/detected/%/tracks.parquet: $(WORK)/kitti-detected/%/detections.parquet $(call stage,track)
	$(RMOT) track $< -o $@ && touch $@

$(LEARNED)/models/kitti.safetensors: $(REFER_TRAIN:%=$(LEARNED)/permatrack/%/tracks.parquet)
	$(RMOT) train refer $(REFER_KITTI) $(REFER_KITTI_V2) --design attributes \
		$(addprefix --tracks ,$^) -o $@ && touch $@

.PHONY: shipped-referrer
shipped-referrer: $(LEARNED)/models/kitti.safetensors
	cp $< $(SHIPPED_REFERRER)

# $(call trained_row,NAME,FOLDER OF TRACKS,v1|v2,TRUTH,VIDEOS,INPUTS[,OPTIONS])
define trained_row
TARGETS_learned += $$(call when,$(4) $(6),$(LEARNED)/$(1).parquet)
$(2)/%/learned-$(1).parquet: $(2)/%/tracks.parquet $(WORK)/sentences/$(3)/%.txt $(SHIPPED_REFERRER) $(call stage,refer)
	$(RMOT) refer $$< --queries $$(word 2,$$^) --model kitti -o $$@ && touch $$@
$(LEARNED)/$(1).parquet: $(5:%=$(2)/%/learned-$(1).parquet)
	$$(call evaluate,$(4),$(7))
endef
v1_row = $(eval $(call trained_row,$(1),$(2),v1,$(REFER_KITTI),$(V1_TEST),$(3),$(4)))
v2_row = $(eval $(call trained_row,$(1),$(2),v2,$(REFER_KITTI_V2),$(V2_TEST),$(3),$(4)))

$(call v1_row,v1-neuralsort,$(WORK)/neuralsort,$(NEURALSORT))
$(call v1_row,v1-permatrack,$(LEARNED)/permatrack,$(PERMATRACK))
$(call v1_row,v1-detected,$(LEARNED)/detected,$(KITTI)/image_02,--partial)
$(call v2_row,v2-permatrack,$(LEARNED)/permatrack,$(PERMATRACK))

# iKUN's detections were never released: its tracks, less their ids, stand in for them.
$(WORK)/neuralsort/%/boxes.parquet: $(NEURALSORT)/%/car/predict.txt $(NEURALSORT)/%/pedestrian/predict.txt
	$(call import,$^ --format mot --as detections --first-frame 0 --label Car --label Pedestrian $(kitti_source))

TARGETS_learned += $(call when,$(NEURALSORT) $(REFER_KITTI),$(LEARNED)/ikun.json)
$(LEARNED)/ikun.json: $(foreach name,tracks boxes,$(V1_TEST:%=$(WORK)/neuralsort/%/$(name).parquet))
	$(PYTHON) -m benchmarks.ikun $(REFER_KITTI) $(WORK)
