# The published settings. A key that you add here overrides them for this recipe.
extends: ../../template/conf/slu_paper_frozen.yaml
