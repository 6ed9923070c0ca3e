# The scheduler's protocols, checked by spin. Each BUG_ macro in a model seeds a bug, which the check must find.

GROUPS_test-models = models
GROUPS_test-models-long = models

# A check is named MODEL.SIZE, or MODEL.BUG_NAME.
MODEL_SIZE_two = -DTHREADS=2 -DTILES=6 -DJOBS=2
MODEL_SIZE_three = -DTHREADS=3 -DTILES=3 -DJOBS=1
MODEL_SIZE_three-twice = -DTHREADS=3 -DTILES=3 -DJOBS=2
bugs_in = $(shell grep -oh 'BUG_[A-Z_]*' $(1:%=tests/models/%.pml) | sort -u)
MODEL_BUGS := $(addprefix stealing.,$(call bugs_in,stealing deque)) $(addprefix team.,$(call bugs_in,team waiting))

.PHONY: test-models test-models-long
test-models: $(patsubst %,$(BUILD)/models/%/report,stealing.all team.two team.three $(MODEL_BUGS))
	@echo "The models hold, and each of $(words $(MODEL_BUGS)) seeded bugs is found."
test-models-long: $(BUILD)/models/team.three-twice/report

model_variant = $(patsubst .%,%,$(suffix $*))
model_bug = $(filter BUG_%,$(model_variant))

# The verifier's exit status says nothing, and it also gives up quietly when short of depth or memory.
$(BUILD)/models/%/report: $(wildcard tests/models/*.pml) mk/models.mk | $(BUILD)/needs/models
	@mkdir -p $(@D)
	$(call say,spin,$*) cd $(@D) && \
		spin $(if $(model_bug),$(MODEL_SIZE_two) -D$(model_bug),$(MODEL_SIZE_$(model_variant))) \
			-a $(CURDIR)/tests/models/$(basename $*).pml && \
		$(CC) -w -DSAFETY $(if $(model_bug),-O0,-O1 -DCOLLAPSE) pan.c -o pan && ./pan -n -b -m100000 >report
	@$(if $(model_bug),grep -Eq '^pan:1: (assertion violated|invalid end state)' $@, \
		grep -q 'errors: 0' $@ && ! grep -q 'not completed' $@) || { cat $@; exit 1; }
