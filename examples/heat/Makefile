# Builds the application with an installed Plica. On x86-64, PLICA_FLAGS='--cpu x86-64-v3 --cpu x86-64-v4' serves
# older nodes than this one too.
PLICA = plica
CPPFLAGS += $(shell pkg-config --cflags plica-runtime)
LDLIBS += $(shell pkg-config --libs plica-runtime)

plate: plate.o heat.o
plate.o: heat.h

%.o %.h: %.plica
	$(PLICA) build $< -o $* $(PLICA_FLAGS)
