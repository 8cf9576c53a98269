all: a.out b.out
	@echo linked
%.out:
	@python3 worker.py $*
